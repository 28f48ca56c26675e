package main

import (
	"io"
	"log"
	"net/http"
	"time"
)

// fetch plays a client that waits for its server.
func fetch(url string) {
	// No proxy from the environment: the server is on this machine.
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{}}
	response, err := client.Get(url)
	for ; err != nil; response, err = client.Get(url) {
		time.Sleep(200 * time.Millisecond)
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	if err != nil || response.StatusCode != http.StatusOK {
		log.Fatalf("%s answered %s: %s", url, response.Status, body)
	}
	log.Printf("%s says: %s", url, body)
}
