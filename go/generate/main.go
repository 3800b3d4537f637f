// Command generate writes the facts about the built-in kinds that wherry is built from.
//
// It joins the Go types of Kubernetes 1.34 with the OpenAPI documents of the kube-apiserver that
// KUBECONFIG names. Run it through `cargo xtask generate`.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"sort"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// A kind is a type that can stand at the top of a document.
type kind struct {
	schema.GroupVersionKind
	goType reflect.Type
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate SCHEMA_CRATE_FOLDER")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(crate string) error {
	published, err := readOpenAPI()
	if err != nil {
		return fmt.Errorf("reading OpenAPI: %w", err)
	}
	kinds, err := listKinds(published)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(crate, "generated/types.txt"), describe(kinds, published), 0o644); err != nil {
		return err
	}
	if err := writeDescriptions(filepath.Join(crate, "generated/descriptions.gz"), published); err != nil {
		return err
	}
	return writeSamples(filepath.Join(crate, "generated/samples.jsonl.gz"), kinds)
}

// listKinds returns the kinds that the server publishes, and those of its own machinery.
func listKinds(published map[string]definition) ([]kind, error) {
	if err := apiextensionsv1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	if err := apiregistrationv1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	var kinds []kind
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		_, isPublished := published[definitionName(goType)]
		if isPublished && goType.PkgPath() != reflect.TypeFor[metav1.Status]().PkgPath() {
			kinds = append(kinds, kind{gvk, goType})
		}
	}
	for version, samples := range map[schema.GroupVersion][]any{
		{Version: "v1"}: {
			metav1.Status{}, metav1.DeleteOptions{}, metav1.APIVersions{}, metav1.APIGroup{},
			metav1.APIGroupList{}, metav1.APIResourceList{},
		},
		metav1.SchemeGroupVersion:         {metav1.PartialObjectMetadata{}, metav1.PartialObjectMetadataList{}},
		apidiscoveryv2.SchemeGroupVersion: {apidiscoveryv2.APIGroupDiscoveryList{}},
	} {
		for _, sample := range samples {
			goType := reflect.TypeOf(sample)
			kinds = append(kinds, kind{version.WithKind(goType.Name()), goType})
		}
	}
	sort.Slice(kinds, func(i, j int) bool { return kinds[i].String() < kinds[j].String() })
	return kinds, nil
}
