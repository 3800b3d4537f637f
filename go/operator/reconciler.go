package operator

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "harbour.wherry.test/timetable"

// Reconciler keeps a timetable, a ConfigMap, for each Ferry.
type Reconciler struct{ client.Client }

func Setup(manager ctrl.Manager) error {
	if err := ctrl.NewWebhookManagedBy(manager).For(&Ferry{}).WithDefaulter(Admission{}).WithValidator(Admission{}).Complete(); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&Ferry{}).
		Owns(&corev1.ConfigMap{}).
		Complete(Reconciler{manager.GetClient()})
}

func (r Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var ferry Ferry
	if err := r.Get(ctx, request.NamespacedName, &ferry); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if ferry.DeletionTimestamp != nil {
		return ctrl.Result{}, r.retire(ctx, &ferry)
	}
	if controllerutil.AddFinalizer(&ferry, finalizer) {
		return ctrl.Result{}, r.Update(ctx, &ferry)
	}
	return ctrl.Result{}, r.publish(ctx, &ferry)
}

func (r Reconciler) publish(ctx context.Context, ferry *Ferry) error {
	owner := metav1apply.OwnerReference().
		WithAPIVersion(V1.String()).WithKind("Ferry").WithName(ferry.Name).WithUID(ferry.UID).WithController(true)
	crossing := fmt.Sprintf("%s to %s, %d seats", ferry.Spec.From, ferry.Spec.To, ferry.Spec.Seats)
	timetable := corev1apply.ConfigMap(ferry.Name, ferry.Namespace).
		WithOwnerReferences(owner).
		WithData(map[string]string{"crossing": crossing})
	if err := r.Apply(ctx, timetable, client.FieldOwner("ferry-operator"), client.ForceOwnership); err != nil {
		return err
	}
	meta.SetStatusCondition(&ferry.Status.Conditions, metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Published", ObservedGeneration: ferry.Generation,
	})
	return r.Status().Update(ctx, ferry)
}

func (r Reconciler) retire(ctx context.Context, ferry *Ferry) error {
	timetable := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: ferry.Name, Namespace: ferry.Namespace}}
	if err := client.IgnoreNotFound(r.Delete(ctx, &timetable)); err != nil {
		return err
	}
	controllerutil.RemoveFinalizer(ferry, finalizer)
	return r.Update(ctx, ferry)
}
