package main

import (
	"log"
	"sync"
	"sync/atomic"
	"time"
)

// health is the app's state, and the plan by which it goes wrong.
type health struct {
	sickAfter, sickFor, deadlockAfter time.Duration
	greeting                          string
	draining                          atomic.Bool

	orders, stock sync.Mutex
	sick          bool // guarded by orders
}

func (h *health) healthy() bool {
	h.orders.Lock()
	defer h.orders.Unlock()
	return !h.sick
}

func (h *health) setSick(sick bool) {
	h.orders.Lock()
	defer h.orders.Unlock()
	h.sick = sick
}

func (h *health) decline() {
	if h.deadlockAfter > 0 {
		time.Sleep(h.deadlockAfter)
		log.Print("deadlocking")
		h.deadlock()
	}
	for h.sickAfter > 0 {
		time.Sleep(h.sickAfter)
		log.Print("turning sick")
		h.setSick(true)
		if h.sickFor == 0 {
			return
		}
		time.Sleep(h.sickFor)
		log.Print("recovering")
		h.setSick(false)
	}
}

// deadlock takes two locks in opposite orders.
func (h *health) deadlock() {
	var holdingOne sync.WaitGroup
	holdingOne.Add(2)
	go h.placeOrder(&holdingOne)
	go h.restock(&holdingOne)
}

func (h *health) placeOrder(holdingOne *sync.WaitGroup) {
	h.orders.Lock()
	holdingOne.Done()
	holdingOne.Wait()
	h.stock.Lock()
}

func (h *health) restock(holdingOne *sync.WaitGroup) {
	h.stock.Lock()
	holdingOne.Done()
	holdingOne.Wait()
	h.orders.Lock()
}
