// Package digest sums up documents in any order, so that a result can be compared
// with its original. It shares no code with dochaul.
package digest

import (
	"errors"
	"fmt"
	"hash/maphash"
)

var seed = maphash.MakeSeed()

// A Sum stands for some documents. Its zero value stands for none.
type Sum struct {
	count int
	hash  uint64
}

// AddBytes adds a document by its exact bytes and the collection that holds it.
func (s *Sum) AddBytes(collection string, doc []byte) { s.add(collection, maphash.Bytes(seed, doc)) }

// AddValues adds a document by its values and its collection. Moving one to another document changes the sum.
func (s *Sum) AddValues(collection string, v Values) { s.add(collection, maphash.Comparable(seed, v)) }

func (s *Sum) add(collection string, hash uint64) {
	s.Merge(Sum{1, hash * (maphash.String(seed, collection) | 1)})
}

// Count is the number of documents.
func (s Sum) Count() int { return s.count }

// Merge adds the documents of another sum.
func (s *Sum) Merge(other Sum) {
	s.count += other.count
	s.hash += other.hash
}

// Expect fails unless got stands for the same documents.
func (s Sum) Expect(got Sum) error {
	if err := s.ExpectCount(got.count); err != nil {
		return err
	}
	if got.hash != s.hash {
		return errors.New("wrong result: the documents differ from the originals")
	}
	return nil
}

// ExpectCount fails unless the sum stands for so many documents.
func (s Sum) ExpectCount(got int) error {
	if got != s.count {
		return fmt.Errorf("wrong result: %d documents of %d", got, s.count)
	}
	return nil
}
