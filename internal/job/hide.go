package job

import (
	"slices"
	"strconv"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/lazyregexp"
)

// Hidden stands for a secret that is not shown.
const Hidden = "***"

var (
	// uriPassword reaches to the last @, since a password may have been written without its escapes. A slash may be missing too.
	uriPassword = lazyregexp.New(`(?:^[^=]*?|=\s*[A-Za-z]+)://?[^/:@]*:(?:([^@]+)@[^@?]*(?:\?\w+=|\??$)|(.+)@)`)
	// secretValue matches one in a list of settings, and secretQuery one in a URL.
	secretValue = lazyregexp.New(`(?i)(?:^|[;:])\s*` + secretKey + `\s*=\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|[^;]+)`)
	secretQuery = lazyregexp.New(`(?i)[?&](?:` + secretKey + `|key|code|auth)=([^&]+)`)
	// passwordInQuery matches a URL up to one. Unlike a signature, it is not handed out with its escapes.
	passwordInQuery = lazyregexp.New(`(?i)[?&]\w*password=$`)
	secretName      = lazyregexp.New(`^` + secretKey + `$`)
)

const secretKey = `[a-z _+-]*(?:password|pwd|psw|passphrase|secret|token|sig|signature|properties|(?:account|access|api)[ _-]?key)`

// secretSpans returns where a connection string has secrets written out, in order. Each span starts with what names it.
func secretSpans(connection string) (spans [][3]int) {
	blanked := blankMarks(connection)
	for _, pattern := range []*lazyregexp.Regexp{uriPassword, secretValue, secretQuery} {
		for _, at := range pattern.FindAllStringSubmatchIndex(blanked, -1) {
			start, end := slices.Max([]int{at[2], at[len(at)-2]}), slices.Max([]int{at[3], at[len(at)-1]})
			if text := connection[start:end]; secretMarks.FindString(text) != text {
				if passwordInQuery.MatchString(blanked[at[0]:start]) {
					end = endOfPassword(blanked, end)
				}
				spans = append(spans, [3]int{at[0], start, end})
			}
		}
	}
	slices.SortFunc(spans, func(a, b [3]int) int { return a[1] - b[1] })
	var merged [][3]int
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span[1] < merged[last][2] {
			merged[last][2] = max(merged[last][2], span[2])
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// endOfPassword moves the end of one in a query past what is no option, since its & may lack an escape.
func endOfPassword(uri string, end int) int {
	for _, piece := range strings.Split(uri[end:], "&")[1:] {
		if uri[end] != '&' || strings.Contains(piece, "=") {
			break
		}
		end += len("&") + len(piece)
	}
	return end
}

// HideSecrets returns a connection string with Hidden for each secret that is written out in it.
func HideSecrets(connection string) string {
	for _, span := range slices.Backward(secretSpans(connection)) {
		connection = connection[:span[1]] + Hidden + connection[span[2]:]
	}
	return connection
}

// Shown is HideSecrets for text that may be malformed. What follows a password and is no setting
// is left out, since it may be the rest of one that lacks its quotes.
func Shown(connection string) string {
	if at := secretValue.FindStringIndex(blankMarks(connection)); at != nil {
		rest, _, _ := strings.Cut(connection[at[1]:], "#")
		if _, ok := connector.ParseSettings(rest); !ok {
			connection = connection[:at[1]]
		}
	}
	return HideSecrets(connection)
}

// HideArguments takes the secrets of a command's arguments out of a message that repeats one, or the value after its =.
// Unlike Redact, it knows where each ends.
func HideArguments(message string, args []string) string {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		for _, text := range []string{arg, value} {
			if writesSecret(text) {
				message = strings.NewReplacer(strconv.Quote(text), strconv.Quote(Shown(text)), text, Shown(text)).Replace(message)
			}
		}
	}
	return message
}

// PutSecret returns a connection string with a secret in the place of its first Hidden. It refuses
// one that would run over into the rest, where HideSecrets would not find it.
func PutSecret(connection, secret string) (string, error) {
	for _, span := range secretSpans(connection) {
		if connection[span[1]:span[2]] != Hidden {
			continue
		}
		isMark := secretMarks.FindString(secret) == secret
		if !isMark && passwordInQuery.MatchString(connection[:span[1]]) {
			secret = escapeInURI(secret)
		}
		filled, err := fillIn(connection, [][]int{span[1:]}, func(string) (string, error) { return secret, nil })
		if err == nil && !isMark && HideSecrets(filled) != HideSecrets(connection) {
			return "", fault.Refuse("the secret has a character, such as ; or &, that cannot stand where the %s is; give the key or password alone", Hidden)
		}
		return filled, err
	}
	return "", fault.Refuse("write %s in the connection string where the password or key belongs", Hidden)
}

// KeepSecrets returns a connection string with each Hidden replaced by what an older one has for the same
// setting, and reports whether there was any.
func KeepSecrets(connection, older string) (_ string, kept bool, err error) {
	nameOf := func(text string, span [3]int) string {
		name := strings.ToLower(text[span[0]:span[1]])
		switch {
		case strings.Contains(name, "://"):
			return "@"
		case name[0] == '?' || name[0] == '&':
			return "&" + name[1:]
		}
		return strings.Trim(name, ";:= ")
	}
	old := secretSpans(older)
	for _, span := range slices.Backward(secretSpans(connection)) {
		if connection[span[1]:span[2]] != Hidden {
			continue
		}
		i := slices.IndexFunc(old, func(other [3]int) bool { return nameOf(older, other) == nameOf(connection, span) })
		if i < 0 {
			return "", false, fault.Refuse("give the password or key that %s stands for", Hidden)
		}
		connection, kept = connection[:span[1]]+older[old[i][1]:old[i][2]]+connection[span[2]:], true
	}
	return connection, kept, nil
}

// harmless matches the keys of the settings that have no say in where a secret is sent, or in how it is protected on the way.
var harmless = lazyregexp.New(`^(database|db|initialcatalog|app(lication)?name|searchpath|retry(writes|reads)|w|journal|read(preference|concernlevel)|` +
	`compressors|(min|max)poolsize|user(id|name)?|uid|authsource|.*(timeout|time)(ms)?)$`)

// SameRoute reports whether two connection strings send their secrets to one place in one way.
func SameRoute(a, b string) bool {
	route := func(connection string) (settings []string) {
		for _, s := range settingsIn(connection) {
			// A value with a setting in it could be made to carry the secret, and be read back from the server.
			if s.Name != "" && !secretName.MatchString(s.Key()) && (!harmless.MatchString(s.Key()) || strings.Contains(s.Value, "=")) {
				settings = append(settings, s.Key()+"="+s.Value)
			}
		}
		if !uriHosts.MatchString(connection) && settings == nil {
			return []string{HideSecrets(connection)}
		}
		return append(settings, schemePattern.FindString(connection))
	}
	return slices.Equal(route(a), route(b))
}

var credentialPattern = lazyregexp.New(`://[^\s/:@]*:\S*@|(?i)(key|password|pwd|secret|token|sig|signature)=("([^"]|"")*";|[^\s;&"]+)`)

// placeholder matches what stands for a secret in a message that says what to add.
var placeholder = lazyregexp.New(`^(://[^:]*:(PASSWORD|KEY)@|\w+=(PASSWORD|KEY|SECRET|TOKEN|SIGNATURE|SAS|VALUE)'?)$`)

// Redact removes what looks like a password from a message. Messages are built
// without secrets; this is for the user's own words, which a parser may quote.
func Redact(message string) string {
	return credentialPattern.ReplaceAllStringFunc(message, func(match string) string {
		if placeholder.MatchString(match) {
			return match
		}
		if strings.HasPrefix(match, "://") {
			return "://***@"
		}
		name, _, _ := strings.Cut(match, "=")
		return name + "=***"
	})
}
