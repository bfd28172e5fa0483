package job

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/lazyregexp"
)

var (
	secretMarks = lazyregexp.New(`\$\{([a-z]+):([^}]*)\}`)
	userPattern = lazyregexp.New(`://[^/?]*@`)
)

// secretSetting matches a list of settings up to the value of one that may have any character.
var secretSetting = lazyregexp.New(`(?i)(^|[;:])\s*(password|pwd|client ?secret|user ?(id|name)?|uid)\s*=\s*$`)

// ExpandSecrets fills in ${env:NAME}, ${file:PATH} and ${keyvault:URL}. In the
// user or password of a URI, it escapes what they give, and in a list of settings it quotes those.
func (r Resolver) ExpandSecrets(connection string) (string, error) {
	if err := r.CheckMarks(connection); err != nil {
		return "", err
	}
	return fillIn(connection, secretMarks.FindAllStringIndex(connection, -1), func(mark string) (string, error) {
		from, name, _ := strings.Cut(mark[len("${"):len(mark)-1], ":")
		secret, err := r.readSecret(from, name)
		if err != nil {
			return "", fault.Refuse("%s: %v", mark, err)
		}
		return secret, nil
	})
}

// fillIn replaces each of some spans of a connection string with a secret, which it escapes as its place needs.
func fillIn(connection string, spans [][]int, secretFor func(text string) (string, error)) (string, error) {
	// With the marks blanked out, their own slashes and colons cannot mislead.
	blanked := blankMarks(connection)
	credentials := userPattern.FindStringIndex(blanked)

	var filled strings.Builder
	done := 0
	for _, span := range spans {
		secret, err := secretFor(connection[span[0]:span[1]])
		if err != nil {
			return "", err
		}
		if credentials != nil && credentials[0] < span[0] && span[1] < credentials[1] {
			secret = escapeInURI(secret)
		} else if secretSetting.MatchString(blanked[:span[0]]) && strings.HasPrefix(blanked[span[1]:]+";", ";") {
			secret = connector.QuoteSetting(secret)
		}
		filled.WriteString(connection[done:span[0]] + secret)
		done = span[1]
	}
	return filled.String() + connection[done:], nil
}

func escapeInURI(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func blankMarks(connection string) string {
	return secretMarks.ReplaceAllStringFunc(connection, func(mark string) string { return strings.Repeat("x", len(mark)) })
}

// blankLastLines leaves the spaces that end the last other line, since a password may have them.
var blankLastLines = lazyregexp.New(`[\r\n]\s*$`)

func (r Resolver) readSecret(from, name string) (string, error) {
	switch from {
	case "env":
		if secret, ok := os.LookupEnv(name); ok {
			return secret, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	case "file":
		secret, err := ReadText(name)
		return blankLastLines.ReplaceAllString(secret, ""), err
	case "keyvault":
		return r.Vault(name)
	}
	return "", fmt.Errorf("a secret comes from env, file or keyvault, not %s", from)
}
