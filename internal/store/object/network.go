package object

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"dochaul/internal/fault"
)

// How long a request is repeated. Tests shorten the times.
var (
	// briefly suits a caller that can try again by itself.
	briefly = 2 * time.Second
	// patiently suits writing to a draft, where giving up ends the run.
	patiently = time.Minute
	// stallLimit is how long a connection may carry nothing.
	stallLimit = 30 * time.Second
)

// retry calls try until it succeeds, fails for good or has failed for as long as
// patience. A service that has never answered is more likely misnamed than down,
// so it gets little patience and its errors are not transient.
func (s *objectStore) retry(ctx context.Context, patience time.Duration, try func() error) error {
	backoff := fault.Backoff{First: 20 * time.Millisecond, Longest: 4 * time.Second}
	var firstFailure time.Time
	for {
		err := plain(try())
		if !errors.As(err, new(connectionError)) {
			s.answered.Store(true)
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !mayPass(err):
			return err
		case firstFailure.IsZero():
			firstFailure = time.Now()
		case !s.answered.Load() && time.Since(firstFailure) > briefly:
			return err
		case time.Since(firstFailure) > patience:
			return fault.Transient(err, 0)
		}
		if err := backoff.Wait(ctx, 0); err != nil {
			return err
		}
	}
}

// Tune sets a transport up for a Bucket: many connections that stay open, bytes
// as they are stored, and no endless waits.
func Tune(transport *http.Transport) {
	const connectLimit = 5 * time.Second
	transport.Proxy = http.ProxyFromEnvironment
	transport.MaxIdleConnsPerHost = 64
	transport.DisableCompression = true
	transport.TLSHandshakeTimeout = connectLimit
	// HTTP/2 would put all transfers on one connection, and hide a stall of one of them.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	dialer, limit := net.Dialer{Timeout: connectLimit}, stallLimit
	transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, limit}, nil
	}
}

// A watchedConn fails once nothing has moved in either direction for too long.
type watchedConn struct {
	net.Conn
	limit time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Write(p)
}
