package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/controller/internal/members"
	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const (
	// hubAccount is the ServiceAccount that a hub acts as on a member.
	hubAccount = name + "-hub"
	// clusterUID is the annotation of a member's Secret that has the uid of its namespace kube-system.
	clusterUID = "crdpm.dev/cluster-uid"
	// tokenLife is as good as for ever, since nothing renews the token. Deleting the account revokes it.
	tokenLife = 10 * 365 * 24 * time.Hour
	// joinPatience is how long a member may take to issue a token, and to honour a new role.
	joinPatience = 30 * time.Second
)

// A Joining makes a cluster a member of a hub.
type Joining struct {
	Name string
	// Labels are for waves to select. They are added to those that the member has.
	Labels map[string]string
	// Server is where the hub reaches the member, if that is not where the caller does.
	Server string
	// HubNamespace and MemberNamespace are those of the two controllers. Each is DefaultNamespace if it is empty.
	HubNamespace, MemberNamespace string
}

// Joined is what Join did.
type Joined struct {
	Name   string            `json:"name"`
	Server string            `json:"server"`
	Labels map[string]string `json:"labels"`
	// Member has the objects that were applied there, and Hub the Secret.
	Member []Applied `json:"member"`
	Hub    []Applied `json:"hub"`
}

// Validate reports a setting that an API server or a hub would refuse.
func (j Joining) Validate() error {
	_, named := j.Labels[v1alpha1.MemberLabel]
	switch {
	case len(validation.IsDNS1123Subdomain(j.Name))+len(validation.IsValidLabelValue(j.Name)) > 0:
		return fmt.Errorf("%q will not do as a member's name: use up to 63 lower-case letters, digits, dashes and dots", j.Name)
	case named:
		return fmt.Errorf("the label %s holds the member's name, and cannot be set", v1alpha1.MemberLabel)
	}
	if invalid := metavalidation.ValidateLabels(j.Labels, field.NewPath("labels")); len(invalid) > 0 {
		return invalid[0]
	}
	return cmp.Or(Deployment{Namespace: j.HubNamespace}.Validate(), Deployment{Namespace: j.MemberNamespace}.Validate())
}

// Join gives the hub an account on the member that has rights on CrdExtensions only. It can be repeated, and then renews the token.
func (j Joining) Join(ctx context.Context, hubConfig, memberConfig *rest.Config) (*Joined, error) {
	if err := j.Validate(); err != nil {
		return nil, err
	}
	access := rest.AnonymousClientConfig(memberConfig)
	if err := rest.LoadTLSFiles(access); err != nil {
		return nil, fmt.Errorf("reading the member's certificate authority: %w", err)
	}
	done := &Joined{Name: j.Name, Server: cmp.Or(j.Server, access.Host)}
	if err := members.CheckServer(done.Server); err != nil {
		return nil, err
	}
	hub, err := newInstaller(hubConfig)
	if err != nil {
		return nil, err
	}
	member, err := newInstaller(memberConfig)
	if err != nil {
		return nil, err
	}
	var system corev1.Namespace
	if err := member.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, fmt.Errorf("on the member: %w; nothing was changed", err)
	}
	secret, err := j.secretOn(ctx, hub, string(system.UID))
	if err != nil {
		return nil, fmt.Errorf("on the hub: %w; nothing was changed", err)
	} else if err := j.rehearse(ctx, member, memberConfig); err != nil {
		return nil, fmt.Errorf("on the member: %w; nothing was changed", err)
	}

	if access.BearerToken, err = j.admitHub(ctx, member, done); err == nil {
		err = awaitAccess(ctx, access)
	}
	if err != nil {
		return nil, fmt.Errorf("on the member: %w; joining again carries on from there", err)
	}
	kubeconfig, err := clientcmd.Write(api.Config{
		CurrentContext: j.Name,
		Contexts:       map[string]*api.Context{j.Name: {Cluster: j.Name, AuthInfo: hubAccount}},
		AuthInfos:      map[string]*api.AuthInfo{hubAccount: {Token: access.BearerToken}},
		Clusters: map[string]*api.Cluster{j.Name: {
			Server: done.Server, CertificateAuthorityData: access.CAData, TLSServerName: access.ServerName, InsecureSkipTLSVerify: access.Insecure,
		}},
	})
	if err != nil {
		return nil, err
	}
	secret.Data = map[string][]byte{members.Key: kubeconfig}
	applied, err := apply(ctx, hub, secret)
	if err != nil {
		return nil, fmt.Errorf("on the hub: %w; joining again carries on from there", err)
	}
	done.Hub, done.Labels = []Applied{applied}, secret.Labels
	return done, nil
}

// secretOn returns the member's Secret without its data, having tried it as a dry run. It keeps each cluster
// to one name: one that lost its name would drop out of every check, and one with two would be updated in the earlier wave.
func (j Joining) secretOn(ctx context.Context, hub client.Client, uid string) (*corev1.Secret, error) {
	secret := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name + "-member-" + j.Name, Namespace: cmp.Or(j.HubNamespace, DefaultNamespace), Labels: map[string]string{v1alpha1.MemberLabel: j.Name},
			Annotations: map[string]string{clusterUID: uid},
		},
	}
	var all corev1.SecretList
	if err := hub.List(ctx, &all, client.InNamespace(secret.Namespace), client.HasLabels{v1alpha1.MemberLabel}); err != nil {
		return nil, fmt.Errorf("listing the members' Secrets: %w", err)
	}
	for _, s := range all.Items {
		switch member, known := s.Labels[v1alpha1.MemberLabel], s.Annotations[clusterUID]; {
		case member != j.Name && known == uid:
			return nil, fmt.Errorf("that cluster is the member %s already, through the Secret %s/%s", member, s.Namespace, s.Name)
		case member != j.Name:
		case s.Name != secret.Name:
			return nil, fmt.Errorf("%s is a member already, through the Secret %s/%s", j.Name, s.Namespace, s.Name)
		case known != "" && known != uid:
			return nil, fmt.Errorf("the member %s is another cluster: choose another name, or to replace it delete the Secret %s/%s", j.Name, s.Namespace, s.Name)
		default:
			maps.Copy(secret.Labels, s.Labels) // Losing one would move the member to another wave.
		}
	}
	maps.Copy(secret.Labels, j.Labels)
	_, err := apply(ctx, hub, secret, client.DryRunAll)
	return secret, orInstall(err, secret.Namespace)
}

func orInstall(err error, namespace string) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("crdpm is not installed in the namespace %s: run `crdpm install` there", namespace)
	}
	return err
}

func (j Joining) account() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Name: hubAccount, Namespace: cmp.Or(j.MemberNamespace, DefaultNamespace), Labels: guard.Labels()},
	}
}

func (j Joining) rights() []runtime.Object {
	account := j.account()
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account.Name, Namespace: account.Namespace}}
	return append([]runtime.Object{account}, clusterRoleFor(subjects, name+":hub",
		rule(v1alpha1.GroupVersion.Group, []string{"crdextensions"}, "get", "list", "watch", "create", "patch"))...)
}

func (j Joining) rehearse(ctx context.Context, member client.Client, config *rest.Config) error {
	err := listsExtensions(ctx, config)
	for _, object := range j.rights() {
		if err == nil {
			_, err = apply(ctx, member, object, client.DryRunAll)
		}
	}
	return orInstall(err, j.account().Namespace)
}

// admitHub makes the hub's account, and returns a token of it that lasts.
func (j Joining) admitHub(ctx context.Context, member client.Client, done *Joined) (token string, _ error) {
	put := func(object runtime.Object) error {
		applied, err := apply(ctx, member, object)
		done.Member = append(done.Member, applied)
		return err
	}
	for _, object := range j.rights() {
		if err := put(object); err != nil {
			return "", err
		}
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if err := member.SubResource("token").Create(ctx, j.account(), request); err != nil {
		return "", fmt.Errorf("asking for a token: %w", err)
	} else if time.Until(request.Status.ExpirationTimestamp.Time) > tokenLife/2 {
		return request.Status.Token, nil
	}

	// Managed clusters cut the life of such a token to a day or two. One that kube-controller-manager puts into a Secret has no end.
	secret := &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: j.account().ObjectMeta, Type: corev1.SecretTypeServiceAccountToken}
	secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: hubAccount}
	if err := put(secret); err != nil {
		return "", err
	}
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, joinPatience, true, func(ctx context.Context) (bool, error) {
		err := member.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		return len(secret.Data[corev1.ServiceAccountTokenKey]) > 0, err
	}); err != nil {
		return "", fmt.Errorf("waiting for a token in the Secret %s: %w", client.ObjectKeyFromObject(secret), err)
	}
	return string(secret.Data[corev1.ServiceAccountTokenKey]), nil
}

// awaitAccess keeps a member out of the fleet until its credentials work, since it would stall every rollout.
func awaitAccess(ctx context.Context, access *rest.Config) error {
	var last error
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, joinPatience, true, func(context.Context) (bool, error) {
		last = listsExtensions(ctx, access)
		return last == nil, nil
	}); err != nil {
		return fmt.Errorf("the hub's token does not work: %w", cmp.Or(ctx.Err(), last))
	}
	return nil
}

func listsExtensions(ctx context.Context, config *rest.Config) error {
	ctx, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	c, _, err := members.Dial(config)
	if err != nil {
		return err
	}
	return c.List(ctx, &v1alpha1.CrdExtensionList{}, client.Limit(1))
}

// Rollouts returns the APIDeployments of a hub, by name.
func Rollouts(ctx context.Context, config *rest.Config) ([]v1alpha1.APIDeployment, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, joinPatience))
	defer cancel()
	c, _, err := members.Dial(config)
	if err != nil {
		return nil, err
	}
	var list v1alpha1.APIDeploymentList
	if err := c.List(ctx, &list); apierrors.IsNotFound(err) {
		return nil, errors.New("the cluster does not serve APIDeployments: name the hub with --context, or run `crdpm install` there")
	} else if err != nil {
		return nil, fmt.Errorf("listing the hub's APIDeployments: %w", err)
	}
	return list.Items, nil
}
