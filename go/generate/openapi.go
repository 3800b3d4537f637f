package main

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
)

// A definition holds what an OpenAPI schema says and the Go type does not.
type definition struct {
	Description string                `json:"description"`
	Properties  map[string]definition `json:"properties"`
	Items       *definition           `json:"items"`
	Values      *definition           `json:"additionalProperties"`
	Required    []string              `json:"required"`
	Enum        []string              `json:"enum"`
	Default     json.RawMessage       `json:"default"`
	ListType    string                `json:"x-kubernetes-list-type"`
	ListKeys    []string              `json:"x-kubernetes-list-map-keys"`
	MapType     string                `json:"x-kubernetes-map-type"`
}

func readOpenAPI() (map[string]definition, error) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	documents, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	definitions := map[string]definition{}
	for _, document := range documents {
		body, err := document.Schema("application/json")
		if err != nil {
			return nil, err
		}
		var parsed struct {
			Components struct{ Schemas map[string]definition }
		}
		// Decoding into a map that is already there adds to it.
		parsed.Components.Schemas = definitions
		if err := json.Unmarshal(body, &parsed); err != nil {
			return nil, err
		}
	}
	return definitions, nil
}

// definitionName turns k8s.io/api/core/v1.Pod into io.k8s.api.core.v1.Pod.
func definitionName(goType reflect.Type) string {
	parts := strings.Split(goType.PkgPath(), "/")
	host := strings.Split(parts[0], ".")
	slices.Reverse(host)
	return strings.Join(slices.Concat(host, parts[1:], []string{goType.Name()}), ".")
}
