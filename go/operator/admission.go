package operator

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Admission is the defaulting and the validating webhook of ferries.
type Admission struct{}

func (Admission) Default(_ context.Context, object runtime.Object) error {
	spec := &object.(*Ferry).Spec
	spec.From, spec.To = strings.ToLower(spec.From), strings.ToLower(spec.To)
	return nil
}

func (Admission) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	if object.(*Ferry).Spec.To == "reef" {
		return nil, errors.New("no ferry calls at the reef")
	}
	return nil, nil
}

func (hooks Admission) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return hooks.ValidateCreate(ctx, object)
}

func (Admission) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}
