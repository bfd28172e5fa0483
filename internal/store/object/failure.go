package object

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"dochaul/internal/store"
)

// A Failure is a service's answer that a request failed. It holds nothing of the
// request, where secrets are.
type Failure struct {
	Status int
	// Code is the vendor's name for the failure, if the answer had one.
	Code string
	// Means is what the code is known to mean. If it is nil, the status decides.
	Means error
}

// ErrBusy is the meaning of a Failure that may pass.
var ErrBusy = errors.New("the service is busy or out of order")

var errEmptyRange = errors.New("the file has no bytes in that range")

func (f *Failure) Error() string {
	return fmt.Sprintf("%v (%s)", f.Unwrap(), strings.TrimSpace(fmt.Sprint("HTTP ", f.Status, " ", f.Code)))
}

func (f *Failure) Unwrap() error {
	switch {
	case f.Means != nil:
		return f.Means
	case f.Status == http.StatusNotFound:
		return fs.ErrNotExist
	case f.Status == http.StatusPreconditionFailed:
		return store.ErrConflict
	case f.Status == http.StatusRequestedRangeNotSatisfiable:
		return errEmptyRange
	case f.Status == http.StatusRequestTimeout, f.Status == http.StatusTooManyRequests,
		f.Status >= http.StatusInternalServerError && f.Status != http.StatusNotImplemented:
		return ErrBusy
	default:
		return errors.New("the service refused the request")
	}
}

// A SignInError says that no credentials could be had. Another try will not help.
type SignInError struct{ Advice string }

func (e SignInError) Error() string { return e.Advice }

// A connectionError is a request that got no whole answer.
type connectionError struct{ error }

func (e connectionError) Error() string {
	return fmt.Sprintf("the connection failed (%v): check the endpoint and the network", e.error)
}

// plain strips an SDK's error down to its cause, without the URL and its signature.
func plain(err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if signIn, ok := errors.AsType[SignInError](err); ok {
		return signIn
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return connectionError{request.Err}
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return connectionError{network}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return connectionError{io.ErrUnexpectedEOF}
	}
	return err
}

// mayPass reports whether another try may get past a plain error.
func mayPass(err error) bool { return errors.As(err, new(connectionError)) || errors.Is(err, ErrBusy) }
