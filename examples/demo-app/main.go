// Command demo-app is a small server to aim probes at. It speaks HTTP, TCP and gRPC, and has a flag
// for each way in which the examples need it to go wrong.
package main

import (
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	var (
		addresses  addresses
		health     health
		load       = flag.Duration("load", 0, "wait this long before listening")
		drain      = flag.Duration("drain", 0, "keep serving this long after SIGTERM")
		ignoreTerm = flag.Bool("ignore-term", false, "keep running after SIGTERM")
		fetchURL   = flag.String("fetch", "", "serve nothing: print the answer from this `URL` once there is one, and exit")
	)
	flag.StringVar(&addresses.http, "http", "127.0.0.1:8080", "serve /healthz, /ready and /debug/goroutines on this `address`")
	flag.StringVar(&addresses.tcp, "tcp", "", "accept connections on this `address`")
	flag.StringVar(&addresses.grpc, "grpc", "", "serve grpc.health.v1 on this `address`")
	flag.DurationVar(&health.sickAfter, "sick-after", 0, "turn unhealthy after serving this long")
	flag.DurationVar(&health.sickFor, "sick-for", 0, "recover after this long, and start over (default: never)")
	flag.DurationVar(&health.deadlockAfter, "deadlock-after", 0, "deadlock after serving this long")
	flag.StringVar(&health.greeting, "say", "ok", "what / answers while the app is healthy")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("demo-app: ")
	if *fetchURL != "" {
		fetch(*fetchURL)
		return
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	time.AfterFunc(*load, func() {
		serve(addresses, &health)
		health.decline()
	})
	for sig := range signals {
		switch {
		case sig == syscall.SIGINT:
			os.Exit(130)
		case *ignoreTerm:
			log.Print("ignoring SIGTERM")
		default:
			log.Print("got SIGTERM, finishing")
			health.draining.Store(true)
			time.AfterFunc(*drain, func() { os.Exit(0) })
		}
	}
}
