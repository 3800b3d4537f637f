package main

import (
	"context"
	"net"
	"path/filepath"
	"strconv"

	generated "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Boat exists under any name, and belongs to whoever asks for it.
type Boat struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Captain           string `json:"captain"`
}

func (b *Boat) DeepCopyObject() runtime.Object {
	return &Boat{b.TypeMeta, *b.ObjectMeta.DeepCopy(), b.Captain}
}

type boats struct{}

func (boats) New() runtime.Object     { return &Boat{} }
func (boats) Destroy()                {}
func (boats) NamespaceScoped() bool   { return false }
func (boats) GetSingularName() string { return "boat" }

func (boats) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	user, _ := request.UserFrom(ctx)
	return &Boat{ObjectMeta: metav1.ObjectMeta{Name: name}, Captain: user.GetName()}, nil
}

func definitions(reference common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := generated.GetOpenAPIDefinitions(reference)
	captain := spec.StringProperty().WithDescription("Who steers.")
	all["main.Boat"] = common.OpenAPIDefinition{Schema: *new(spec.Schema).Typed("object", "").SetProperty("captain", *captain)}
	return all
}

// It learns whom to trust from the cluster, and has the cluster authorize each request.
func serveAggregated(arguments []string) (err error) {
	folder, version := arguments[1], schema.GroupVersion{Group: "boats.example.com", Version: "v1"}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(version, &Boat{})
	metav1.AddToGroupVersion(scheme, version)
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	codecs := serializer.NewCodecFactory(scheme)

	config := server.NewConfig(codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.OpenAPIConfig = server.DefaultOpenAPIConfig(definitions, openapi.NewDefinitionNamer(scheme))
	config.OpenAPIV3Config = server.DefaultOpenAPIV3Config(definitions, openapi.NewDefinitionNamer(scheme))
	serving := options.NewSecureServingOptions().WithLoopback()
	serving.BindAddress = net.IPv4(127, 0, 0, 1)
	serving.ServerCert.CertKey = options.CertKey{CertFile: filepath.Join(folder, "tls.crt"), KeyFile: filepath.Join(folder, "tls.key")}
	if serving.BindPort, err = strconv.Atoi(arguments[0]); err != nil {
		return err
	}
	if err := serving.ApplyTo(&config.SecureServing, &config.LoopbackClientConfig); err != nil {
		return err
	}
	authentication, authorization := options.NewDelegatingAuthenticationOptions(), options.NewDelegatingAuthorizationOptions()
	authentication.RemoteKubeConfigFile = filepath.Join(folder, "kubeconfig")
	authorization.RemoteKubeConfigFile = authentication.RemoteKubeConfigFile
	if err := authentication.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig); err != nil {
		return err
	}
	if err := authorization.ApplyTo(&config.Authorization); err != nil {
		return err
	}

	api, err := config.Complete(nil).New("boats", server.NewEmptyDelegate())
	if err != nil {
		return err
	}
	group := server.NewDefaultAPIGroupInfo(version.Group, scheme, metav1.ParameterCodec, codecs)
	group.VersionedResourcesStorageMap[version.Version] = map[string]rest.Storage{"boats": boats{}}
	if err := api.InstallAPIGroup(&group); err != nil {
		return err
	}
	return api.PrepareRun().RunWithContext(context.Background())
}
