// Package operator is a small operator in kubebuilder's style. Its tests run on whichever control plane
// KUBEBUILDER_ASSETS names.
package operator

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	V1       = schema.GroupVersion{Group: "harbour.wherry.test", Version: "v1"}
	V1Alpha1 = schema.GroupVersion{Group: V1.Group, Version: "v1alpha1"}
)

func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(V1, &Ferry{}, &FerryList{})
	scheme.AddKnownTypeWithName(V1Alpha1.WithKind("Ferry"), &AlphaFerry{})
	metav1.AddToGroupVersion(scheme, V1)
	metav1.AddToGroupVersion(scheme, V1Alpha1)
}

// Ferry is the stored version.
type Ferry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              FerrySpec   `json:"spec"`
	Status            FerryStatus `json:"status,omitzero"`
}

type FerrySpec struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Seats int32  `json:"seats,omitempty"`
}

type FerryStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type FerryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Ferry `json:"items"`
}

// AlphaFerry is the older version, which holds both ends of the route in one string.
type AlphaFerry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              AlphaFerrySpec `json:"spec"`
	Status            FerryStatus    `json:"status,omitzero"`
}

type AlphaFerrySpec struct {
	Route    string `json:"route"`
	Capacity int32  `json:"capacity,omitempty"`
}

func (ferry *Ferry) DeepCopyObject() runtime.Object {
	copied := *ferry
	ferry.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(ferry.Status.Conditions)
	return &copied
}

func (ferry *AlphaFerry) DeepCopyObject() runtime.Object {
	copied := *ferry
	ferry.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(ferry.Status.Conditions)
	return &copied
}

func (list *FerryList) DeepCopyObject() runtime.Object {
	copied := FerryList{TypeMeta: list.TypeMeta, ListMeta: *list.ListMeta.DeepCopy()}
	for _, ferry := range list.Items {
		copied.Items = append(copied.Items, *ferry.DeepCopyObject().(*Ferry))
	}
	return &copied
}
