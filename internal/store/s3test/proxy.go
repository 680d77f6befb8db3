package s3test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
)

// A Fault deals with a request in the server's place. It may pass it on to the server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Unavailable answers 503.
func Unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

// Hang answers nothing, until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Drop closes the connection.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Full answers every write with an S3 error, and passes the other requests on.
func Full(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodPut {
			server.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

// A Proxy stands before a server, to count requests and to break them.
type Proxy struct {
	Endpoint string

	fault  atomic.Pointer[Fault]
	mu     sync.Mutex
	counts map[string]int
}

// Proxy returns a new one, which passes everything on.
func (s *Server) Proxy() *Proxy {
	p := &Proxy{counts: map[string]int{}}
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	server := &httputil.ReverseProxy{
		Transport: transport,
		// The Host header stays, since it is signed.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(s.Endpoint, "http://")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // until it is read, the client's leaving goes unnoticed
		r.Body = io.NopCloser(bytes.NewReader(body))
		method := r.Method
		if r.URL.Query().Has("list-type") {
			method = "LIST"
		}
		p.mu.Lock()
		p.counts[method]++
		p.mu.Unlock()
		if fault := p.fault.Load(); fault != nil && *fault != nil {
			(*fault)(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		transport.CloseIdleConnections()
	})
	p.Endpoint = front.URL
	return p
}

// URL names a store behind the proxy.
func (p *Proxy) URL(prefix string) string { return url(p.Endpoint, prefix) }

// Break has the fault deal with every request from now on. Nil mends the proxy.
func (p *Proxy) Break(fault Fault) { p.fault.Store(&fault) }

// Requests counts those since it was last called, by GET, PUT, LIST and DELETE.
func (p *Proxy) Requests() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer clear(p.counts)
	return maps.Clone(p.counts)
}
