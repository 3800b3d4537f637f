// Command startstop starts and stops the control plane in KUBEBUILDER_ASSETS as a test suite would,
// and prints the median milliseconds that the two take together.
package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logging "sigs.k8s.io/controller-runtime/pkg/log"
)

const rounds = 5

func main() {
	logging.SetLogger(klog.Background())
	var times []time.Duration
	for range rounds {
		// With the default timeout, a slow start would be abandoned and tried again, and both be timed.
		environment := envtest.Environment{UseExistingCluster: new(bool), ControlPlaneStartTimeout: 5 * time.Minute}
		began := time.Now()
		if _, err := environment.Start(); err != nil {
			log.Fatalf("cannot start the control plane: %v", err)
		}
		if err := environment.Stop(); err != nil {
			log.Fatalf("cannot stop the control plane: %v", err)
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	fmt.Println(times[rounds/2].Seconds() * 1e3)
}
