// Command samples records how Go encodes each kind, for the tests of wherry's codecs.
//
// It covers the kinds that types.txt has for the release in go.mod. Run it through `cargo xtask generate`.
package main

import (
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

const release = "34"

// A kind is a type that can stand at the top of a document.
type kind struct {
	schema.GroupVersionKind
	goType reflect.Type
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: samples GENERATED_FOLDER")
	}
	kinds, err := listKinds(filepath.Join(os.Args[1], "types.txt"))
	if err != nil {
		log.Fatal(err)
	}
	if err := writeSamples(filepath.Join(os.Args[1], "samples.jsonl.gz"), kinds); err != nil {
		log.Fatal(err)
	}
}

func listKinds(path string) ([]kind, error) {
	builder := runtime.NewSchemeBuilder(
		apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme, apidiscoveryv2.AddToScheme, metav1.AddMetaToScheme,
	)
	if err := builder.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var kinds []kind
	for line := range strings.Lines(string(text)) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		facts := map[string]string{"releases": release}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			facts[key] = value
		}
		if facts["apiVersion"] != "" && slices.Contains(strings.Split(facts["releases"], ","), release) {
			gvk := schema.FromAPIVersionAndKind(facts["apiVersion"], filepath.Ext(words[0])[1:])
			kinds = append(kinds, kind{gvk, scheme.Scheme.AllKnownTypes()[gvk]})
		}
	}
	return kinds, nil
}
