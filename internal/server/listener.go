package server

import (
	"container/list"
	"net"
	"sync"
)

// maxConnections bounds the memory and the descriptors that clients can take from the probes.
const maxConnections = 128

// boundedListener makes room for a new connection by closing the one that has gone longest without
// an answer. Making the new one wait instead would let idle clients shut out a health check.
type boundedListener struct {
	net.Listener
	mu   sync.Mutex
	open list.List // of *boundedConn, the stalest first
}

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &boundedListener{Listener: listener}, nil
}

func (l *boundedListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &boundedConn{Conn: accepted, listener: l}
	var stalest *boundedConn
	l.mu.Lock()
	if l.open.Len() >= maxConnections {
		stalest = l.open.Front().Value.(*boundedConn)
	}
	c.place = l.open.PushBack(c)
	l.mu.Unlock()
	if stalest != nil {
		stalest.Close()
	}
	return c, nil
}

type boundedConn struct {
	net.Conn
	listener *boundedListener
	place    *list.Element
}

func (c *boundedConn) Write(p []byte) (int, error) {
	c.listener.mu.Lock()
	c.listener.open.MoveToBack(c.place)
	c.listener.mu.Unlock()
	return c.Conn.Write(p)
}

func (c *boundedConn) Close() error {
	c.listener.mu.Lock()
	c.listener.open.Remove(c.place)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
