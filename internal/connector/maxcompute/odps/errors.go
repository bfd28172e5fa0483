package odps

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dochaul/internal/fault"
)

// An Error is the service's answer to a request that it did not carry out.
type Error struct {
	Status  int `json:"-" xml:"-"`
	Code    string
	Message string
	Request string `json:"RequestId" xml:"RequestId"`
}

func (e *Error) Error() string {
	text := "MaxCompute answered " + cmp.Or(e.Code, strconv.Itoa(e.Status)+" "+http.StatusText(e.Status))
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.Request != "" {
		text += " (request " + e.Request + ")"
	}
	if IsDenied(e) {
		text += "; check the AccessKey, any token, this machine's clock, and what the account is granted"
	}
	return text
}

func answered(err error, status int, codes ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Status == status || slices.Contains(codes, e.Code))
}

// HasCode reports whether the service answered with one of some codes.
func HasCode(err error, codes ...string) bool { return answered(err, 0, codes...) }

// IsMissing reports whether the service does not know what a request named.
func IsMissing(err error) bool {
	return answered(err, http.StatusNotFound, "NoSuchObject", "NoSuchTable", "NoSuchPartition")
}

// IsDenied reports whether the service did not accept the caller.
func IsDenied(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok && strings.HasPrefix(e.Message, "ODPS-0410") { // as its errors of credentials start
		return true
	}
	return !isThrottled(err) && (answered(err, http.StatusForbidden, "AccessDenied", "NoPermission") ||
		answered(err, http.StatusUnauthorized, "Unauthorized", "SignatureNotMatch"))
}

// IsLapsed reports whether a session is gone, or in no state for a request.
func IsLapsed(err error) bool {
	return IsMissing(err) || HasCode(err, "StatusConflict", "SessionExpired", "NoSuchUpload", "NoSuchDownload", "NoSuchData")
}

// IsOutdated reports whether a session is of no more use because its table has changed.
func IsOutdated(err error) bool {
	return HasCode(err, "TableModified", "SchemaModified", "DataVersionConflict")
}

// passingCodes tell of a request that the network spoiled, or that came at a bad time. The service does not document their statuses.
var passingCodes = []string{
	"CorruptedDataStream", "MalformedDataStream", "IncompleteBody", "RequestTimeOut", "DataUnderReplication", "MetaTransactionFailed",
}

func isThrottled(err error) bool {
	return answered(err, http.StatusTooManyRequests, "FlowExceeded", "SlotExceeded", "QPSExceeded")
}

// errorOf reads a failed reply, which is XML, JSON, or a proxy's own page.
func (c *Client) errorOf(reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10))
	e := new(Error)
	if json.Unmarshal(body, e) != nil && xml.Unmarshal(body, e) != nil {
		*e = Error{}
	}
	e.Status, e.Message = reply.StatusCode, c.redact(e.Message)
	e.Request = cmp.Or(e.Request, reply.Header.Get("X-Odps-Request-Id"))
	lasting := IsDenied(e) || IsLapsed(e) || IsOutdated(e) || HasCode(e, "InvalidBlockID", "InvalidArgument")
	if !lasting && (e.Status >= http.StatusInternalServerError || isThrottled(e) || answered(e, http.StatusRequestTimeout, passingCodes...)) {
		return fault.Transient(e, retryAfter(reply, 0))
	}
	if e.Status == http.StatusConflict && strings.HasSuffix(reply.Request.URL.Path, "/instances") {
		return fault.Transient(e, retryAfter(reply, 5*time.Second))
	}
	return e
}

func retryAfter(reply *http.Response, otherwise time.Duration) time.Duration {
	seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16)
	if err != nil {
		return otherwise
	}
	return min(time.Duration(seconds)*time.Second, time.Minute)
}

// redact takes the secrets out of the service's text, which may repeat a request.
func (c *Client) redact(text string) string {
	for _, secret := range []string{c.config.Token, c.config.Key} {
		if len(secret) > 3 { // a shorter one is no secret, and is part of many words
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return strings.TrimSpace(text)
}

// brokenError is that of a request that got no whole reply.
func brokenError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New("the server speaks plain HTTP; if that is intended, add tls=false to the connection string")
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return err
	}
	return fault.Transient(fmt.Errorf("the connection to MaxCompute failed: %w", err), 0)
}

const (
	// patience is how long a request is tried again. That outlasts the five minutes over which limits are counted if it is throttled.
	patience          = 2 * time.Minute
	throttledPatience = 6 * time.Minute
)

// persist repeats a try that fails transiently. The engine has no retries for much of what calls it, such as sending a block.
func persist(ctx context.Context, try func() error) error {
	var began time.Time // with the first failure, which may itself be a long silence
	backoff := fault.Backoff{First: 50 * time.Millisecond, Longest: 5 * time.Second}
	for {
		err := try()
		wait, transient := fault.IsTransient(err)
		if began.IsZero() {
			began = time.Now()
		}
		if waited := time.Since(began); !transient || waited > throttledPatience || waited > patience && !isThrottled(err) {
			return err
		}
		if backoff.Wait(ctx, wait) != nil {
			return fault.Interrupted(ctx, err)
		}
	}
}
