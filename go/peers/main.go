// Command peers is the servers that wherry talks to, built on upstream's libraries. It listens on loopback only.
//
//	peers kubelet PORT FOLDER
//	peers aggregated PORT FOLDER
//	peers kms FOLDER
//	peers collector PORT
package main

import (
	"log"
	"os"
)

func main() {
	peers := map[string]func(arguments []string) error{
		"kubelet":    serveKubelet,
		"aggregated": serveAggregated,
		"kms":        serveKMS,
		"collector":  serveCollector,
	}
	if len(os.Args) < 3 || peers[os.Args[1]] == nil {
		log.Fatal("usage: peers kubelet|aggregated|kms|collector ARGUMENTS")
	}
	log.Fatal(peers[os.Args[1]](os.Args[2:]))
}
