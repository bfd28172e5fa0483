package odps

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"dochaul/internal/fault"
)

// maxStatement bounds the bytes of SQL in one instance.
const maxStatement = 2 << 20

// A Statement is SQL that runs as one instance.
type Statement struct {
	// Text has no semicolon at its end.
	Text     string
	Settings map[string]string
	// Repeatable lets it be sent again if it is not known to have arrived.
	Repeatable bool
}

// Run waits for a statement to succeed, and returns its instance. If ctx ends first, it stops that.
func (c *Client) Run(ctx context.Context, s Statement) (instance string, err error) {
	if len(s.Text) >= maxStatement {
		return "", fmt.Errorf("a statement has %d bytes, and MaxCompute takes %d", len(s.Text), maxStatement)
	}
	if !utf8.ValidString(s.Text) || strings.ContainsFunc(s.Text, notInXML) {
		return "", errors.New("a statement has a character that cannot be sent to MaxCompute; write it as an escape, or with unhex")
	}
	instance, finished, err := c.submit(ctx, s)
	if err != nil {
		return "", err
	}
	if len(finished.Tasks) == 0 || finished.Tasks[0].Status == "" {
		if finished, err = c.await(ctx, instance); err != nil {
			c.stop(ctx, instance)
			return "", fmt.Errorf("waiting for the instance %s: %w", instance, err)
		}
	}
	for _, task := range finished.Tasks {
		if !strings.EqualFold(task.Status, "Success") {
			return "", fmt.Errorf("the statement ended as %s in the instance %s: %s", strings.ToLower(task.Status), instance, c.reason(ctx, instance, finished))
		}
	}
	return instance, nil
}

// notInXML reports whether a request's encoding would replace a character.
func notInXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
}

type instanceReply struct {
	Status string
	Tasks  []struct {
		Status string
		Result struct {
			Transform string `xml:",attr"`
			Text      string `xml:",chardata"`
		}
	} `xml:"Tasks>Task"`
}

func (r *request) setXML(value any) {
	body, _ := xml.Marshal(value) // text always marshals
	body = append([]byte(xml.Header), body...)
	r.header.Set("Content-Type", "application/xml")
	r.body, r.size = func() io.Reader { return bytes.NewReader(body) }, int64(len(body))
}

// submit also returns how the instance has ended, if the service says so at once.
func (c *Client) submit(ctx context.Context, s Statement) (instance string, finished instanceReply, err error) {
	type property struct{ Name, Value string }
	properties := []property{{"type", "sql"}, {"uuid", uuid.NewString()}}
	if len(s.Settings) > 0 {
		settings, _ := json.Marshal(s.Settings)
		properties = append(properties, property{"settings", string(settings)})
	}
	r := c.apiRequest(http.MethodPost, "/instances")
	r.setXML(struct {
		XMLName  xml.Name   `xml:"Instance"`
		Priority int        `xml:"Job>Priority"`
		Name     string     `xml:"Job>Tasks>SQL>Name"`
		Config   []property `xml:"Job>Tasks>SQL>Config>Property"`
		Query    string     `xml:"Job>Tasks>SQL>Query"`
	}{Priority: 9, Name: "dochaul", Config: properties, Query: s.Text + ";"})
	err = persist(ctx, func() error {
		body, header, err := c.once(ctx, r)
		untaken := isUnsent(err) || isThrottled(err) || answered(err, http.StatusConflict)
		if _, transient := fault.IsTransient(err); transient && !untaken && !s.Repeatable {
			return errors.New("the statement may or may not be running, so it is not sent again: " + err.Error())
		} else if err != nil {
			return err
		}
		if instance = path.Base(header.Get("Location")); instance == "." {
			return errors.New("MaxCompute did not name the statement's instance")
		}
		_ = xml.Unmarshal(body, &finished) // there is usually none
		return nil
	})
	return instance, finished, err
}

// await returns the tasks of an instance once it has ended.
func (c *Client) await(ctx context.Context, instance string) (reply instanceReply, err error) {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		if err := c.call(ctx, c.apiRequest(http.MethodGet, "/instances/"+instance), xml.Unmarshal, &reply); err != nil {
			return reply, err
		}
		if strings.EqualFold(reply.Status, "Terminated") {
			break
		}
		if err := fault.Sleep(ctx, wait); err != nil {
			return reply, err
		}
	}
	reply = instanceReply{}
	err = c.call(ctx, c.apiRequest(http.MethodGet, "/instances/"+instance, "taskstatus", ""), xml.Unmarshal, &reply)
	if err == nil && len(reply.Tasks) == 0 {
		err = errors.New("MaxCompute does not say how it ended")
	}
	return reply, err
}

// stop tries to end an instance that nobody waits for, since it is billed.
func (c *Client) stop(ctx context.Context, instance string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	r := c.apiRequest(http.MethodPut, "/instances/"+instance)
	r.setXML(struct {
		XMLName xml.Name `xml:"Instance"`
		Status  string
	}{Status: "Terminated"})
	_, _, _ = c.once(ctx, r)
}

// reason is the service's text about a failed instance.
func (c *Client) reason(ctx context.Context, instance string, reply instanceReply) (text string) {
	if reply.Tasks[0].Result.Text == "" {
		reply = instanceReply{}
		if err := c.call(ctx, c.apiRequest(http.MethodGet, "/instances/"+instance, "result", ""), xml.Unmarshal, &reply); err != nil {
			return "asking why failed too: " + err.Error()
		}
	}
	for _, task := range reply.Tasks {
		if decoded, err := base64.StdEncoding.DecodeString(task.Result.Text); err == nil && task.Result.Transform == "Base64" {
			task.Result.Text = string(decoded)
		}
		text += task.Result.Text
	}
	return fmt.Sprintf("%.2000s", cmp.Or(c.redact(text), "no reason is given"))
}
