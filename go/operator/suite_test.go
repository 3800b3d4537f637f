package operator

import (
	"context"
	"errors"
	"log"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// api reads from the server itself, not from the manager's cache.
var api client.WithWatch

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	ctrl.SetLogger(klog.Background())
	AddToScheme(scheme.Scheme)
	environment := envtest.Environment{
		UseExistingCluster:       new(bool),
		ControlPlaneStartTimeout: 2 * time.Minute,
		CRDDirectoryPaths:        []string{"testdata/ferries.yaml"},
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: []string{"testdata/webhooks.yaml"}},
		ErrorIfCRDPathMissing:    true,
	}
	config, err := environment.Start()
	defer func() { err = errors.Join(err, environment.Stop()) }()
	if err != nil {
		return err
	}
	if api, err = client.NewWithWatch(config, client.Options{}); err != nil {
		return err
	}
	manager, err := newManager(config, environment.WebhookInstallOptions)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	serving := manager.GetWebhookServer().StartedChecker()
	if err = poll(ctx, func() bool { return serving(nil) == nil }); err == nil {
		m.Run()
	}
	stop()
	return errors.Join(err, <-stopped)
}

func newManager(config *rest.Config, hooks envtest.WebhookInstallOptions) (ctrl.Manager, error) {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          true,
		LeaderElectionID:        "ferry-operator",
		LeaderElectionNamespace: "default",
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir,
		}),
	})
	if err != nil {
		return nil, err
	}
	return manager, Setup(manager)
}

func poll(ctx context.Context, holds func() bool) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if err := poll(t.Context(), holds); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
