package controller

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/convert/webhook"
)

const (
	// nonRoot is the group of that name in distroless images.
	nonRoot int64 = 65532

	backupVolume = "backups"
	backupPath   = "/backups"
	cacheVolume  = "cache"
	cachePath    = "/cache"
)

func selector() *metav1.LabelSelector { return &metav1.LabelSelector{MatchLabels: guard.Labels()} }

func (d Deployment) workload() *appsv1.Deployment {
	// An old replica goes before a new one comes, so that a lone one frees its volume.
	rollout := &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1)), MaxSurge: new(intstr.FromInt32(0))}
	labels := guard.Labels()
	if d.CloudIdentity == "azure" {
		labels["azure.workload.identity/use"] = "true" // Only such a pod is given its token.
	}
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: d.meta(),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(d.replicas()),
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: rollout},
			Selector: selector(),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: d.pod()},
		},
	}
}

// service leads API servers to the conversion webhook of every replica that is ready.
func (d Deployment) service() *corev1.Service {
	port := corev1.ServicePort{Name: "webhook", Port: webhook.ServicePort, TargetPort: intstr.FromString("webhook")}
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: d.meta(),
		Spec:       corev1.ServiceSpec{Selector: guard.Labels(), Ports: []corev1.ServicePort{port}},
	}
}

func (d Deployment) disruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"},
		ObjectMeta: d.meta(),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   selector(),
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

func (d Deployment) pod() corev1.PodSpec {
	spreadOver := func(key string) corev1.TopologySpreadConstraint {
		return corev1.TopologySpreadConstraint{
			TopologyKey:       key,
			MaxSkew:           1,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector:     selector(),
		}
	}
	pod := corev1.PodSpec{
		ServiceAccountName:            name,
		TerminationGracePeriodSeconds: new(int64(45)), // Enough to lift a fence.
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			spreadOver(corev1.LabelHostname),
			spreadOver(corev1.LabelTopologyZone),
		},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true), // The image names its user, and OpenShift puts one of its own in that one's place.
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	container := d.container()
	pod.Volumes = []corev1.Volume{{Name: cacheVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	container.VolumeMounts = []corev1.VolumeMount{{Name: cacheVolume, MountPath: cachePath}}
	if d.BackupClaim != "" {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: d.BackupClaim}
		pod.Volumes = append(pod.Volumes, corev1.Volume{
			Name:         backupVolume,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim},
		})
		if !d.NoFSGroup {
			pod.SecurityContext.FSGroup = new(nonRoot)
		}
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: backupVolume, MountPath: backupPath})
		container.Args = append(container.Args, "--backup-dir="+backupPath)
	}
	if d.CloudIdentity != "" {
		container.Args = append(container.Args, "--cloud-identity="+d.CloudIdentity)
	}
	pod.Containers = []corev1.Container{container}
	return pod
}

func (d Deployment) container() corev1.Container {
	probe := func(path string) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, TimeoutSeconds: 5, FailureThreshold: 6}
	}
	return corev1.Container{
		Name:  "controller",
		Image: d.image(),
		Args: []string{
			"controller", "--namespace=" + d.namespace(), "--leader-elect",
			"--metrics-address=:8080", "--health-address=:8081", "--webhook-address=:9443",
			// On loopback, it takes the right to forward a port.
			"--openapi-address=127.0.0.1:8484", "--openapi=" + strconv.FormatBool(!d.NoOpenAPI),
		},
		// The collector works harder before the limit is reached.
		// What is fetched from Git passes through a temporary file, and nothing but that volume can be written.
		Env: []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: "800MiB"}, {Name: "CRDPM_CACHE_DIR", Value: cachePath}, {Name: "TMPDIR", Value: cachePath}},
		Ports: []corev1.ContainerPort{
			{Name: "metrics", ContainerPort: 8080},
			{Name: "health", ContainerPort: 8081},
			{Name: "webhook", ContainerPort: 9443},
		},
		LivenessProbe:  probe("/healthz"),
		ReadinessProbe: probe("/readyz"),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("50m"),
				corev1.ResourceMemory: resource.MustParse("128Mi"),
			},
			Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("1Gi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
