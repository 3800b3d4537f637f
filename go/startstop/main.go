// Command startstop starts and stops the control plane in KUBEBUILDER_ASSETS as a test suite would,
// and prints the median milliseconds that the two take together.
package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const rounds = 5

func main() {
	var times []time.Duration
	for range rounds {
		environment := envtest.Environment{UseExistingCluster: new(bool)}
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
