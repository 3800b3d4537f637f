package operator

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: "default"}
}

func key(name string) client.ObjectKey {
	return client.ObjectKey{Name: name, Namespace: "default"}
}

// published waits until the reconciler has caught up with the ferry, and returns it.
func published(t *testing.T, name, crossing string) *Ferry {
	t.Helper()
	var ferry Ferry
	eventually(t, "the timetable says "+crossing, func() bool {
		var timetable corev1.ConfigMap
		must(t, api.Get(t.Context(), key(name), &ferry))
		must(t, client.IgnoreNotFound(api.Get(t.Context(), key(name), &timetable)))
		ready := meta.FindStatusCondition(ferry.Status.Conditions, "Ready")
		return ready != nil && ready.ObservedGeneration == ferry.Generation && timetable.Data["crossing"] == crossing
	})
	return &ferry
}

func apply(t *testing.T, version schema.GroupVersion, name string, spec map[string]any, options ...client.ApplyOption) error {
	ferry := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	ferry.SetGroupVersionKind(version.WithKind("Ferry"))
	ferry.SetName(name)
	ferry.SetNamespace("default")
	return api.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(ferry), options...)
}

func TestReconcilesFromCreationToDeletion(t *testing.T) {
	ctx := t.Context()
	must(t, api.Create(ctx, &Ferry{ObjectMeta: named("life"), Spec: FerrySpec{From: "quay", To: "isle"}}))
	ferry := published(t, "life", "quay to isle, 12 seats")

	ferry.Spec.Seats = 40
	must(t, api.Update(ctx, ferry))
	if ferry = published(t, "life", "quay to isle, 40 seats"); ferry.Generation != 2 {
		t.Errorf("one change to the spec led to generation %d", ferry.Generation)
	}

	timetable := &corev1.ConfigMap{ObjectMeta: named("life")}
	must(t, api.Delete(ctx, timetable))
	published(t, "life", "quay to isle, 40 seats")

	must(t, api.Delete(ctx, ferry))
	eventually(t, "the ferry is gone", func() bool { return apierrors.IsNotFound(api.Get(ctx, key("life"), ferry)) })
	if err := api.Get(ctx, key("life"), timetable); !apierrors.IsNotFound(err) {
		t.Errorf("the ferry went before its finalizer removed the timetable: %v", err)
	}
}

func TestStatusAndSpecAreWrittenApart(t *testing.T) {
	must(t, api.Create(t.Context(), &Ferry{ObjectMeta: named("apart"), Spec: FerrySpec{From: "quay", To: "isle"}}))
	ferry := published(t, "apart", "quay to isle, 12 seats")

	ferry.Status = FerryStatus{}
	must(t, api.Update(t.Context(), ferry))
	if len(ferry.Status.Conditions) != 1 {
		t.Errorf("an update changed the status to %+v", ferry.Status)
	}
	ferry.Spec.Seats = 1
	must(t, api.Status().Update(t.Context(), ferry))
	if ferry.Spec.Seats != 12 {
		t.Errorf("a status update changed the spec to %+v", ferry.Spec)
	}
}

func TestRulesRefuseWithTheirMessage(t *testing.T) {
	err := api.Create(t.Context(), &Ferry{ObjectMeta: named("round"), Spec: FerrySpec{From: "quay", To: "quay"}})
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "a crossing needs two harbours") {
		t.Errorf("got %v", err)
	}
}

func TestWebhookConvertsWritesReadsAndWatches(t *testing.T) {
	ctx := t.Context()
	alpha := &AlphaFerry{ObjectMeta: named("old"), Spec: AlphaFerrySpec{Route: "pier/sound", Capacity: 8}}
	must(t, api.Create(ctx, alpha))
	ferry := published(t, "old", "pier to sound, 8 seats")

	alphas := &unstructured.UnstructuredList{}
	alphas.SetGroupVersionKind(V1Alpha1.WithKind("FerryList"))
	only := client.MatchingFields{"metadata.name": "old"}
	must(t, api.List(ctx, alphas, only))
	if len(alphas.Items) != 1 || route(&alphas.Items[0]) != "pier/sound" {
		t.Fatalf("listed %v", alphas.Items)
	}
	since := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: alphas.GetResourceVersion()}}
	changes, err := api.Watch(ctx, alphas, since, only)
	must(t, err)
	defer changes.Stop()

	ferry.Spec.To = "firth"
	must(t, api.Update(ctx, ferry))
	event := <-changes.ResultChan()
	if changed, ok := event.Object.(*unstructured.Unstructured); !ok || route(changed) != "pier/firth" {
		t.Errorf("watched %v", event)
	}
	must(t, api.Get(ctx, key("old"), alpha))
	if alpha.Spec.Route != "pier/firth" || len(alpha.Status.Conditions) != 1 {
		t.Errorf("read %+v", alpha)
	}
}

func route(alpha *unstructured.Unstructured) string {
	found, _, _ := unstructured.NestedString(alpha.Object, "spec", "route")
	return found
}

func TestFailedConversionStoresNothing(t *testing.T) {
	err := api.Create(t.Context(), &AlphaFerry{ObjectMeta: named("lost"), Spec: AlphaFerrySpec{Route: "adrift"}})
	if err == nil || !strings.Contains(err.Error(), `the route "adrift" is not FROM/TO`) {
		t.Errorf("got %v", err)
	}
	if err := api.Get(t.Context(), key("lost"), &Ferry{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading it back: %v", err)
	}
}

func TestApplyConflictsAcrossVersions(t *testing.T) {
	planner, purser := client.FieldOwner("planner"), client.FieldOwner("purser")
	must(t, apply(t, V1, "shared", map[string]any{"from": "quay", "to": "isle", "seats": int64(20)}, planner))
	published(t, "shared", "quay to isle, 20 seats")

	capacity := map[string]any{"capacity": int64(30)}
	err := apply(t, V1Alpha1, "shared", capacity, purser)
	if !apierrors.IsConflict(err) || !strings.Contains(err.Error(), `conflict with "planner": .spec.seats`) {
		t.Fatalf("got %v", err)
	}
	must(t, apply(t, V1Alpha1, "shared", capacity, purser, client.ForceOwnership))
	published(t, "shared", "quay to isle, 30 seats")

	must(t, apply(t, V1, "shared", map[string]any{"from": "quay", "to": "firth"}, planner))
	published(t, "shared", "quay to firth, 30 seats")
}

func TestAdmissionWebhooksSeeEveryVersion(t *testing.T) {
	alpha := &AlphaFerry{ObjectMeta: named("loud"), Spec: AlphaFerrySpec{Route: "PIER/Sound"}}
	must(t, api.Create(t.Context(), alpha))
	if alpha.Spec.Route != "pier/sound" {
		t.Errorf("the defaulter left %+v", alpha.Spec)
	}
	err := api.Create(t.Context(), &AlphaFerry{ObjectMeta: named("wreck"), Spec: AlphaFerrySpec{Route: "pier/Reef"}})
	if !apierrors.IsForbidden(err) || !strings.HasSuffix(err.Error(), "denied the request: no ferry calls at the reef") {
		t.Errorf("got %v", err)
	}
}
