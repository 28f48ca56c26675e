// Command app is the process inside the compared pods. It follows a plan, and writes what happens to it
// in a journal, so that one instrument measures both the kubelet and the agent.
//
//	app [PLAN...]   is a container. Each PLAN holds the flags of one run, and the last one repeats.
//	app do FLAGS    is a hook or an exec probe.
//
// The environment gives CONTAINER and PORT. The journal is in the working directory.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/probe-agent/probe-agent/e2e/kubelet/journal"
)

func main() {
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "do" {
		do(args[1:])
	}
	var plan []string
	if len(args) > 0 {
		plan = strings.Fields(args[min(earlierRuns(), len(args)-1)])
	}
	live(plan)
}

func do(args []string) {
	flags := flag.NewFlagSet("do", flag.ExitOnError)
	text := flags.String("note", "", "write this in the journal")
	takes := flags.Duration("takes", 0, "take this long")
	output := flags.String("say", "", "print this")
	code := flags.Int("code", 0, "exit with this status")
	_ = flags.Parse(args) // it exits on an error
	if *text != "" {
		note(*text)
	}
	time.Sleep(*takes)
	fmt.Print(*output)
	os.Exit(*code)
}

func live(plan []string) {
	flags := flag.NewFlagSet("plan", flag.ExitOnError)
	probes := newAnswers(flags)
	lasts := flags.Duration("lasts", 0, "exit unprompted after this long")
	code := flags.Int("code", 0, "exit with this status")
	drains := flags.Duration("drains", time.Second, "exit this long after SIGTERM")
	deaf := flags.Bool("deaf", false, "ignore SIGTERM")
	report := flags.Duration("report", 0, "note which probes have come by then")
	_ = flags.Parse(plan) // it exits on an error

	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	note(journal.Start)
	go probes.serve()
	if *lasts > 0 {
		time.AfterFunc(*lasts, func() { exit(*code) })
	}
	if *report > 0 {
		time.AfterFunc(*report, func() { note("asked for " + probes.asked()) })
	}
	<-terminated
	note(journal.Term)
	if !*deaf {
		time.AfterFunc(*drains, func() { exit(*code) })
	}
	for ; ; time.Sleep(journal.BeatInterval) {
		note(journal.Beat)
	}
}

func exit(code int) {
	note(fmt.Sprint(journal.Exit, code))
	os.Exit(code)
}

func note(text string) {
	if err := journal.Append(".", os.Getenv("CONTAINER"), text); err != nil {
		log.Fatal(err)
	}
}

func earlierRuns() (runs int) {
	entries, err := journal.Read(".")
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range entries {
		if entry.Container == os.Getenv("CONTAINER") && entry.Text == journal.Start {
			runs++
		}
	}
	return runs
}
