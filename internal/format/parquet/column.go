package parquet

import (
	"errors"
	"hash/crc32"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// A page may claim up to trustedPageSize on its own, and up to maxPageSize if the footer bears it out.
	trustedPageSize = 16 << 20
	maxPageSize     = 1 << 30
	// A page header is short unless it has the statistics of long values.
	usualHeaderSize = 1 << 10
	maxHeaderSize   = 16 << 20

	// pastEnd is the repetition level of a column that has ended or failed. No place in a row has it.
	pastEnd level = math.MaxUint16
)

type levels struct{ definition, repetition level }

// A column streams the levels and values of one leaf, a page at a time.
type column struct {
	// levels are those that come next.
	levels
	maxDefinition, maxRepetition level
	// ahead[next:decoded] follow them. PageLeft and levelsLeft count the rest, in the page and in later pages.
	next, decoded            uint8
	ahead                    [64]levels
	pageLeft                 int
	levelsLeft               int64
	definitions, repetitions hybrid
	values                   decoder

	// index is that of its chunk in a row group.
	index    int
	path     string
	physical format.Type
	// width is the size of a value, or 0 if it varies.
	width int

	place      chunkPlace
	window     window
	dictionary dictionary
	page       []byte
	err        error
}

// open starts on a chunk. A call of skipRows must follow.
func (c *column) open(place chunkPlace, w window) {
	c.place, c.window, c.levelsLeft, c.pageLeft = place, w, place.Levels, 0
	c.next, c.decoded, c.dictionary.count = 0, 0, 0
}

// skipRows takes a column that was just opened to a row of its chunk.
func (c *column) skipRows(rows int64) error {
	if c.advance(); c.repetition != 0 {
		return c.failure()
	}
	for ; c.repetition != pastEnd; c.advance() {
		if c.repetition == 0 {
			if rows == 0 {
				return nil
			}
			rows--
		}
		if c.definition == c.maxDefinition {
			if _, ok := c.values.next(); !ok {
				break
			}
		}
	}
	return c.failure()
}

// value returns the value at the current levels, if they are those of one at this place in its row.
func (c *column) value(repetition level) (_ []byte, ok bool) {
	if c.definition != c.maxDefinition || c.repetition != repetition {
		return nil, false
	}
	return c.values.next()
}

// advance moves to the next levels. It may overwrite the last value. An error
// ends the column, and shows when the rows ask for more.
func (c *column) advance() {
	if c.next == c.decoded {
		c.decodeAhead()
	}
	c.levels = c.ahead[c.next%uint8(len(c.ahead))]
	c.next++
}

// decodeAhead takes levels from one page, since turning it replaces the values. It gives at least one.
func (c *column) decodeAhead() {
	c.next, c.decoded = 0, 0
	if c.pageLeft > 0 || c.turnPage() {
		var definitions, repetitions [len(c.ahead)]level
		count := c.definitions.fill(definitions[:min(c.pageLeft, len(c.ahead))])
		count = c.repetitions.fill(repetitions[:count])
		for i := range count {
			c.ahead[i] = levels{definitions[i], repetitions[i]}
		}
		if c.pageLeft, c.decoded = c.pageLeft-count, uint8(count); count == 0 {
			c.err = c.failure()
		}
	}
	if c.decoded == 0 {
		c.ahead[0], c.decoded = levels{repetition: pastEnd}, 1
	}
}

// failure explains why the column does not have what the rows ask for.
func (c *column) failure() error {
	if c.err != nil {
		return c.err
	}
	return c.damaged("values that do not add up to its rows")
}

func (c *column) damaged(what string) error { return damaged("the column %q has %s", c.path, what) }

// turnPage reports whether there is another page with levels.
func (c *column) turnPage() bool {
	for c.pageLeft == 0 && c.levelsLeft > 0 && c.err == nil {
		c.err = c.readPage()
	}
	return c.err == nil && c.pageLeft > 0
}

// nextPage returns a page whose body is good until the next call.
func (c *column) nextPage() (header format.PageHeader, body []byte, err error) {
	if header, err = c.readHeader(); err != nil {
		return header, nil, err
	}
	size, rawSize := int(header.CompressedPageSize), int(header.UncompressedPageSize)
	if size < 0 || int64(size) > c.window.left() || rawSize < 0 || int64(rawSize) > max(c.place.RawSize, trustedPageSize) {
		return header, nil, c.damaged("a page that is larger than the column")
	}
	if max(size, rawSize) > maxPageSize {
		return header, nil, unreadable("a page of over %d MiB in the column %q", maxPageSize>>20, c.path)
	}
	if err := c.window.fill(size); err != nil {
		return header, nil, err
	}
	body = c.window.take(size)
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
		return header, nil, c.damaged("a page with a wrong checksum")
	}
	return header, body, nil
}

func (c *column) readPage() error {
	header, body, err := c.nextPage()
	if err != nil {
		return err
	}
	rawSize := int(header.UncompressedPageSize)
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		return c.readDictionary(int(header.DictionaryPageHeader.V.NumValues), body, rawSize)
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		return c.readVersion1(header.DataPageHeader.V, body, rawSize)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		return c.readVersion2(header.DataPageHeaderV2.V, body, rawSize)
	}
	return nil // any other page is for skipping, or else its levels will be missed
}

func (c *column) readHeader() (header format.PageHeader, _ error) {
	for size := usualHeaderSize; ; size = 4 * len(c.window.data) {
		if err := c.window.fill(size); err != nil {
			return header, err
		}
		used, err := decodeThrift(c.window.data, &header)
		if err == nil {
			c.window.take(used)
			return header, nil
		}
		if held := len(c.window.data); !errors.Is(err, io.ErrUnexpectedEOF) || held >= maxHeaderSize || int64(held) == c.window.left() {
			return header, c.damaged("a missing or malformed page header")
		}
	}
}

// decompress returns the content of a page, in buffer if that is large enough.
func (c *column) decompress(buffer, body []byte, rawSize int) ([]byte, error) {
	decompress, known := decompressors[c.place.Codec]
	if !known {
		return nil, unreadable("the compression %s", nameOf(c.place.Codec))
	}
	if buffer = resize(buffer, rawSize); rawSize > 0 && !decompress(buffer, body) {
		return nil, c.damaged("a page that does not decompress")
	}
	return buffer, nil
}

func (c *column) readDictionary(count int, body []byte, rawSize int) error {
	data, err := c.decompress(c.dictionary.data, body, rawSize)
	if err == nil && !c.dictionary.load(data, count, c.width) {
		return c.damaged("a malformed dictionary")
	}
	return err
}

func (c *column) readVersion1(header format.DataPageHeader, body []byte, rawSize int) (err error) {
	if c.page, err = c.decompress(c.page, body, rawSize); err != nil {
		return err
	}
	page, count := cursor{data: c.page}, int(header.NumValues)
	repetitions := takeLevels(&page, header.RepetitionLevelEncoding, c.maxRepetition, count)
	definitions := takeLevels(&page, header.DefinitionLevelEncoding, c.maxDefinition, count)
	return c.startPage(count, repetitions, definitions, header.Encoding, page)
}

// takeLevels returns the levels of a version 1 page in the hybrid encoding.
func takeLevels(page *cursor, encoding format.Encoding, highest level, count int) []byte {
	switch {
	case highest == 0:
		return nil
	case encoding == format.RLE:
		return page.byteArray()
	case encoding != format.BitPacked || count < 0:
		page.spoil()
		return nil
	}
	// The oldest files have the highest bit first.
	width := highest.width()
	packed := page.take((count*width + 7) / 8)
	levels := make([]level, min(count, 8*len(packed)))
	for bit := range len(levels) * width {
		levels[bit/width] = levels[bit/width]<<1 | level(packed[bit/8]>>(7-bit%8)&1)
	}
	return appendHybrid(nil, levels, width)
}

func (c *column) readVersion2(header format.DataPageHeaderV2, body []byte, rawSize int) (err error) {
	page := cursor{data: body}
	repetitions, definitions := page.take(int(header.RepetitionLevelsByteLength)), page.take(int(header.DefinitionLevelsByteLength))
	if rawSize -= len(repetitions) + len(definitions); rawSize < 0 {
		page.spoil()
	}
	if compressed, stated := header.IsCompressed.Get(); !page.spoiled && (compressed || !stated) {
		if c.page, err = c.decompress(c.page, page.data, rawSize); err != nil {
			return err
		}
		page.data = c.page
	}
	return c.startPage(int(header.NumValues), repetitions, definitions, header.Encoding, page)
}

func (c *column) startPage(count int, repetitions, definitions []byte, encoding format.Encoding, values cursor) error {
	if values.spoiled || count < 0 || int64(count) > c.levelsLeft {
		return c.damaged("a malformed page")
	}
	if c.values = c.newDecoder(encoding, values); c.values == nil {
		return unreadable("the encoding %s for the column %q", nameOf(encoding), c.path)
	}
	c.repetitions, c.definitions = newHybrid(repetitions, c.maxRepetition.width()), newHybrid(definitions, c.maxDefinition.width())
	c.pageLeft, c.levelsLeft = count, c.levelsLeft-int64(count)
	return nil
}

// nameOf gives a codec or an encoding by its name, or by its number if it is too new to have one.
func nameOf[T interface {
	~int32
	String() string
}](constant T) string {
	if name := constant.String(); !strings.Contains(name, "?") {
		return name
	}
	return "number " + strconv.Itoa(int(constant))
}
