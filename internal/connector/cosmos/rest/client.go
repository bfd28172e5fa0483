// Package rest is a client of the Azure Cosmos DB NoSQL API, made for moving
// many items as raw JSON.
//
// Calls that read, and those about databases, containers, throughput and scripts,
// wait out throttling and passing failures by themselves, for two minutes. Operations
// on items are sent once, and each has its own Result.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/store/object"
)

const (
	apiVersion = "2020-07-15"
	// maxResponse is far above the 4 MB at which the service ends a page.
	maxResponse = 32 << 20
)

// Options replace what a client otherwise finds by itself.
type Options struct {
	// Credential signs in if there is no key. Nil is Entra ID's default credential.
	Credential azcore.TokenCredential
	// TLS nil trusts the system's certificates.
	TLS *tls.Config
}

// A Client is a connection to an account. It is safe for concurrent use.
type Client struct {
	transport  *http.Transport
	authorizer authorizer
	regions    *regions
	metering   connector.Metering
}

// Dial connects and signs in, or fails within seconds.
func Dial(ctx context.Context, connection Connection, options Options) (*Client, error) {
	authorizer, err := newAuthorizer(connection, options.Credential)
	if err != nil {
		return nil, err
	}
	c := &Client{transport: &http.Transport{TLSClientConfig: options.TLS.Clone()}, authorizer: authorizer, regions: newRegions(connection)}
	object.Tune(c.transport)
	c.transport.MaxIdleConnsPerHost = 256
	if err := c.greet(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// greet has little patience with an endpoint that has never answered, since it
// is more likely misnamed than down. One connection that stalls does not use that up.
func (c *Client) greet(ctx context.Context) error {
	const tries = 4
	var backoff Backoff
	for try, start := 1, time.Now(); ; try++ {
		err := c.readAccount(ctx, c.regions.given)
		wait, transient := fault.IsTransient(err)
		if !transient || !Is(err, Throttled) && (try >= tries || try > 1 && time.Since(start) > accountTimeout/2) {
			return err
		}
		if err := backoff.Wait(ctx, err, wait); err != nil {
			return err
		}
	}
}

// Metered returns a client on the same connections, whose requests are paced and counted by metering.
func (c *Client) Metered(metering connector.Metering) *Client {
	metered := *c
	metered.metering = metering
	return &metered
}

// Close ends the connections, once no call is under way.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// call repeats a request until its failure is not a passing one.
func (c *Client) call(ctx context.Context, r *request) (response, error) {
	var backoff Backoff
	for {
		answer, err := c.send(ctx, r)
		for _, review := range r.reviews {
			err = review(answer, err)
		}
		wait, transient := fault.IsTransient(err)
		if !transient {
			return answer, err
		}
		if err := backoff.Wait(ctx, err, wait); err != nil {
			return answer, err
		}
	}
}

// send makes one try, and sees to it that the next goes to a region that can answer.
func (c *Client) send(ctx context.Context, r *request) (response, error) {
	known := c.regions.current.Load()
	endpoint := c.regions.choose(known, r.anyRegion)
	answer, err := c.sendTo(ctx, endpoint, r)
	misdirected := answer.Status == notWritable || answer.Status == regionGone
	switch {
	case r.anyRegion && answer.blamesRegion():
		c.regions.avoidForReads(endpoint)
	case !misdirected && !isUnreachable(err):
	case c.regions.discover:
		if answer.Status != notWritable {
			c.regions.avoid(endpoint)
		}
		c.rediscover(ctx, known)
	case misdirected: // there is nowhere else to go
		err = errors.New(err.Error())
	}
	return answer, err
}

// sendTo returns an error for any answer but Done. It is transient if another try may help.
func (c *Client) sendTo(ctx context.Context, endpoint *url.URL, r *request) (answer response, err error) {
	meter := c.metering.Meter
	if err := meter.Reserve(ctx, r.estimate); err != nil {
		return answer, err
	}
	defer func() { meter.Settle(r.estimate, answer.charge) }()
	header, err := c.header(ctx, r)
	if err == nil {
		_, err = meter.Hold(ctx)
	}
	if err != nil {
		return answer, err
	}
	switch answer, err = c.exchange(ctx, r, &http.Request{Method: r.method, URL: r.url(endpoint), Header: header}); {
	case err != nil && ctx.Err() != nil:
		return answer, ctx.Err()
	case err != nil:
		return answer, connectionFailure(endpoint, err)
	case answer.Verdict() == Done:
		return answer, nil
	case answer.Verdict() == Throttled:
		meter.Throttled()
	}
	return answer, answer.failure().marked()
}

var priorities = map[string][]string{"low": {"Low"}, "high": {"High"}}

func (c *Client) header(ctx context.Context, r *request) (http.Header, error) {
	date := time.Now().UTC().Format(http.TimeFormat)
	authorization, err := c.authorizer.authorize(ctx, r, date)
	if err != nil {
		return nil, err
	}
	pairs := append([]string{
		"Authorization", authorization, "X-Ms-Date", date, "X-Ms-Version", apiVersion,
		"Accept", "application/json", "User-Agent", "dochaul",
		"X-Ms-Cosmos-Sdk-Supportedcapabilities", "1", // partitions may merge
	}, r.headers...)
	header := make(http.Header, len(pairs)/2+1)
	for i := 0; i < len(pairs); i += 2 {
		header[pairs[i]] = pairs[i+1 : i+2 : i+2]
	}
	if level := priorities[c.metering.Priority]; level != nil {
		header["X-Ms-Cosmos-Priority-Level"] = level
	}
	return header, nil
}

var errHugeResponse = fmt.Errorf("the answer has more than %d MB, which none of Cosmos DB has", maxResponse>>20)

// exchange uses the transport itself, so that no redirect is followed.
func (c *Client) exchange(ctx context.Context, r *request, outgoing *http.Request) (response, error) {
	if len(r.body) > 0 {
		lent := &loan{body: r.body}
		defer lent.end()
		outgoing.ContentLength, outgoing.GetBody = int64(len(r.body)), lent.open
		outgoing.Body, _ = lent.open()
	}
	incoming, err := c.transport.RoundTrip(outgoing.WithContext(ctx))
	if err != nil {
		return response{}, err
	}
	defer incoming.Body.Close()
	if incoming.ContentLength > maxResponse {
		return response{}, errHugeResponse
	}
	into := cmp.Or(r.into, new(bytes.Buffer))
	into.Reset()
	into.Grow(int(max(incoming.ContentLength, 0)) + bytes.MinRead)
	if size, err := into.ReadFrom(io.LimitReader(incoming.Body, maxResponse+1)); err != nil || size > maxResponse {
		return response{}, cmp.Or(err, errHugeResponse)
	}
	answer := response{header: incoming.Header, body: into.Bytes()}
	answer.Status = Status{incoming.StatusCode, int(answer.number("X-Ms-Substatus"))}
	answer.charge = answer.number("X-Ms-Request-Charge")
	return answer, nil
}

func connectionFailure(endpoint *url.URL, err error) error {
	switch {
	case errors.Is(err, errHugeResponse):
		return err
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("the certificate of %s is not trusted; for an emulator, add it to the system's or name it in SSL_CERT_FILE: %w", endpoint.Host, err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return fmt.Errorf("%s does not speak TLS; for an emulator, try http://", endpoint.Host)
	case isUnreachable(err):
		return fault.Transient(fmt.Errorf("cannot reach %s; check the AccountEndpoint and the network: %w", endpoint.Host, err), 0)
	}
	return fault.Transient(fmt.Errorf("the connection to %s broke: %w", endpoint.Host, err), 0)
}

// isUnreachable tells an endpoint that is silent or takes no connections from one connection that broke.
func isUnreachable(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return true
	}
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout() && failed != context.DeadlineExceeded //nolint:errorlint // only the caller's own deadline is bare
}
