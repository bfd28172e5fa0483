package doc

import "errors"

// A Flaw says why one document cannot be read, converted or written.
type Flaw struct {
	// Path leads to the value at fault, as in "lines.2.price". It is empty if
	// the fault lies with the document as a whole.
	Path string
	// Reason is a phrase for the user, in lower case and without a full stop.
	Reason string
	// Offset is where in a JSON text the fault was found, in bytes.
	Offset int
	// Unmatched says that the document is sound, but that an update found nothing with its key.
	Unmatched bool
	// Stage is set if the document was a record that reached its edits.
	Stage Stage
}

// A Stage says how far a record came.
type Stage uint8

// The stages.
const (
	InEdits Stage = iota + 1
	AfterEdits
)

func (f *Flaw) Error() string {
	if f.Path == "" {
		return f.Reason
	}
	return f.Path + ": " + f.Reason
}

// FlawOf returns what an error of a conversion says about its document.
func FlawOf(err error) Flaw {
	if flaw, ok := errors.AsType[*Flaw](err); ok {
		return *flaw
	}
	return Flaw{Reason: err.Error()}
}

// InField puts a field before the path of an error that is a *Flaw.
func InField(err error, name string) error {
	if flaw, ok := errors.AsType[*Flaw](err); ok {
		return flaw.InField([]byte(name))
	}
	return err
}
