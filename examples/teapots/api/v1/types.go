// Package v1 is an example API, with every field that any of its releases has.
// controller-gen makes one CRD of it, and ../../cut makes the releases of that.
//
// +groupName=tea.example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

//go:generate go tool controller-gen crd paths=. output:dir=..
//go:generate go run ../../cut ../tea.example.com_teapots.yaml ../../releases

// A Teapot keeps some cups of tea ready.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pot
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.cups,statuspath=.status.cups
// +kubebuilder:printcolumn:name=Tea,type=string,JSONPath=.spec.tea
// +kubebuilder:printcolumn:name=Celsius,type=integer,JSONPath=.spec.celsius
// +kubebuilder:printcolumn:name=Cups,type=integer,JSONPath=.spec.cups
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Teapot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   TeapotSpec   `json:"spec"`
	Status TeapotStatus `json:"status,omitempty"`
}

// TeapotSpec says what to brew.
//
// +kubebuilder:validation:XValidation:rule="self.tea != 'Green' || self.celsius <= 85",message="green tea turns bitter above 85 degrees"
type TeapotSpec struct {
	// Tea is the kind of leaf. A teapot does not brew coffee.
	// +kubebuilder:validation:Enum=Black;Green;Oolong;Herbal
	Tea string `json:"tea"`

	// Celsius is the temperature of the water.
	// +kubebuilder:validation:Minimum=50
	// +kubebuilder:validation:Maximum=100
	// +kubebuilder:default=80
	Celsius int32 `json:"celsius,omitempty"`

	// Cups is how many cups to keep ready.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=12
	// +kubebuilder:default=2
	Cups *int32 `json:"cups,omitempty"`

	// SteepSeconds is how long the leaves stay in.
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=900
	SteepSeconds int32 `json:"steepSeconds,omitempty"`

	// Milk says when the milk goes into the cup.
	// +kubebuilder:validation:Enum=First;Last
	Milk string `json:"milk,omitempty"`

	// Cozy is the knitting pattern of the cover that keeps the pot warm.
	// +kubebuilder:validation:MaxLength=63
	Cozy string `json:"cozy,omitempty"`

	// Whistle is the tune to play when the tea is ready.
	// +kubebuilder:validation:MaxLength=63
	Whistle string `json:"whistle,omitempty"`
}

// TeapotStatus says what is in the pot.
type TeapotStatus struct {
	// Cups is how many cups are ready.
	Cups int32 `json:"cups,omitempty"`
}
