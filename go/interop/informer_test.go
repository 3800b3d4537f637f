// Package interop drives the server that KUBECONFIG names with stock Go clients.
package interop

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return send(request)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// protobufClient fails the test on any answer that is not protobuf, and counts plain lists.
func protobufClient(t *testing.T, lists *atomic.Int32) kubernetes.Interface {
	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	config.ContentType = runtime.ContentTypeProtobuf
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodGet && !request.URL.Query().Has("watch") {
				lists.Add(1)
			}
			response, err := next.RoundTrip(request)
			if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
				t.Errorf("%s came as %s", request.URL, response.Header.Get("Content-Type"))
			}
			return response, err
		})
	})
	return kubernetes.NewForConfigOrDie(config)
}

func TestInformersOverProtobuf(t *testing.T) {
	for name, streaming := range map[string]bool{"list and watch": false, "streaming list": true} {
		t.Run(name, func(t *testing.T) {
			featuretesting.SetFeatureDuringTest(t, features.WatchListClient, streaming)
			var lists atomic.Int32
			followChanges(t, protobufClient(t, &lists))
			if streaming != (lists.Load() == 0) {
				t.Errorf("the informer made %d plain lists", lists.Load())
			}
		})
	}
}

func followChanges(t *testing.T, client kubernetes.Interface) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	fresh := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "informer-"}}
	namespace := must(client.CoreV1().Namespaces().Create(ctx, fresh, metav1.CreateOptions{})).Name
	maps := client.CoreV1().ConfigMaps(namespace)
	create := func(name string) {
		meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"followed": "yes"}}
		must(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{}))
	}
	patch := func(name, text string) {
		must(maps.Patch(ctx, name, types.StrategicMergePatchType, []byte(text), metav1.PatchOptions{}))
	}

	create("before")
	seen := make(chan string, 10)
	note := func(what string, object any) {
		configMap := object.(*corev1.ConfigMap)
		seen <- strings.TrimSpace(what + " " + configMap.Name + " " + configMap.Data["colour"])
	}
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = "followed" }))
	must(factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note("add", object) },
		UpdateFunc: func(_, object any) { note("update", object) },
		DeleteFunc: func(object any) { note("delete", object) },
	}))
	factory.Start(ctx.Done())

	for _, step := range []struct {
		act      func()
		expected string
	}{
		{func() { factory.WaitForCacheSync(ctx.Done()) }, "add before"},
		{func() { create("after") }, "add after"},
		{func() { patch("after", `{"data":{"colour":"red"}}`) }, "update after red"},
		{func() { patch("after", `{"metadata":{"labels":null}}`) }, "delete after red"},
		{func() { must(0, maps.Delete(ctx, "before", metav1.DeleteOptions{})) }, "delete before"},
	} {
		step.act()
		select {
		case event := <-seen:
			if event != step.expected {
				t.Fatalf("saw %q, expected %q", event, step.expected)
			}
		case <-ctx.Done():
			t.Fatalf("never saw %q", step.expected)
		}
	}
}
