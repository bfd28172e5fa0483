package service

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dochaul/internal/job"
)

// The limits of a connection that is added.
const (
	maxNameBytes   = 100
	maxValueBytes  = 8 << 10
	maxConnections = 1000
)

// Connections returns those of the operator and those that were added, in order of name.
func (s *Service) Connections() (connections []Connection) {
	r := s.offline()
	for _, name := range slices.SortedFunc(slices.Values(r.Names.All()), compareNames) {
		connections = append(connections, describeConnection(r, name))
	}
	return connections
}

// Connection returns the one with a name, in any letter case.
func (s *Service) Connection(name string) (Connection, error) {
	r := s.offline()
	if _, ok := r.Names.Find(name); !ok {
		return Connection{}, errNoConnection(name)
	}
	spelled, _ := job.FindName(r.Names.All(), name)
	return describeConnection(r, cmp.Or(spelled, name)), nil
}

func errNoConnection(name string) error {
	return refuse(NotFound, FieldName, "there is no connection named %.100s", name)
}

// inVault stands for what a vault has, where that is not to be asked.
const inVault = "vault://"

// offline returns a resolver that waits for no vault.
func (s *Service) offline() job.Resolver {
	r := s.resolver(context.Background())
	r.Vault = func(string) (string, error) { return inVault, nil }
	return r
}

func describeConnection(r job.Resolver, name string) Connection {
	value, _ := r.Names.Find(name)
	c := Connection{Name: name, ReadOnly: !slices.Contains(r.Added, name), HasSecret: job.HideSecrets(value) != value}
	if !c.ReadOnly {
		c.Value = job.HideSecrets(value)
	}
	r = r.Through(name)
	expanded, err := r.ExpandSecrets(value)
	if expanded == inVault {
		c.Kind, c.Address = "Key Vault", value
		return c
	}
	var l job.Location
	if err == nil {
		l, err = r.Connect(expanded)
	}
	if err != nil {
		c.Problem = Explain(err).Message
	} else {
		c.Kind, c.Address = kindOf(l), l.Kind.Prefix+l.Address
	}
	return c
}

func kindOf(l job.Location) string {
	if l.Kind.IsFiles() {
		return "Files"
	}
	return l.Kind.Name
}

// ConnectionKinds returns the sorts of store that a connection can lead to.
func (s *Service) ConnectionKinds() []ConnectionKind {
	folder := filepath.ToSlash(cmp.Or(append(slices.Clone(s.fence.Folders), "data")...))
	return []ConnectionKind{
		{"MongoDB", "mongodb://USER:***@HOST:27017", "Also Atlas, and Cosmos DB for MongoDB. Paste the connection string that the provider gives."},
		{"Cosmos DB", "AccountEndpoint=https://ACCOUNT.documents.azure.com:443/;AccountKey=***", "NoSQL or Gremlin. Without a key, the server signs in with Entra ID."},
		{"PostgreSQL", "postgres://USER:***@HOST:5432/DATABASE", "Add ?sslmode=verify-full to check the server's certificate."},
		{"MySQL", "mysql://USER:***@HOST:3306/DATABASE", "Also MariaDB."},
		{"SQL Server", "sqlserver://USER:***@HOST:1433?database=DATABASE", "Also Azure SQL. A connection string of .NET works too."},
		{"SQLite", "sqlite:" + folder + "/NAME.db", "A file in one of the server's data folders. It is created when it is first written."},
		{"MaxCompute", "maxcompute://ACCESS_ID:***@HOST/api?project=PROJECT", "The secret is the AccessKey secret."},
		{"Azure Storage", "AccountName=ACCOUNT;AccountKey=***", "Paths start with the container. az://CONTAINER uses the server's own credentials."},
		{"S3", "AccessKeyId=KEY_ID;SecretAccessKey=***", "Paths start with the bucket. s3://BUCKET uses the server's own credentials."},
		{"Folder", folder, "One of the server's data folders, or a folder in one."},
		{"Delta Lake", "delta:" + folder + "/lake", "A folder of tables. delta: can stand before an object store too."},
	}
}

// SaveConnection adds or changes one.
func (s *Service) SaveConnection(_ context.Context, edit ConnectionEdit) (Connection, error) {
	edit.Name = strings.TrimSpace(edit.Name)
	if !job.IsName(edit.Name) || len(edit.Name) > maxNameBytes {
		return Connection{}, refuse(Invalid, FieldName, "a name has up to %d letters, digits, spaces, dots, dashes and underscores, and starts with a letter or digit", maxNameBytes)
	}
	if err := s.checkEditable(edit.Name); err != nil {
		return Connection{}, err
	}
	err := s.added.change(func(a *added) error {
		spelled, exists := a.find(edit.Name)
		switch {
		case exists && edit.New:
			return refuse(Conflict, FieldName, "there is a connection named %s already; edit it, or choose another name", spelled)
		case !exists && !edit.New:
			return errNoConnection(edit.Name)
		case !exists && len(a.Connections) >= maxConnections:
			return refuse(Conflict, "", "there are %d connections already; remove one", maxConnections)
		}
		value, err := s.settle(edit, a.Connections[spelled])
		a.Connections[cmp.Or(spelled, edit.Name)] = value
		return err
	})
	if err != nil {
		return Connection{}, err
	}
	s.config.Log.Info("connection saved", "name", edit.Name)
	return s.Connection(edit.Name)
}

func (a *added) find(name string) (string, bool) {
	return job.FindName(slices.Collect(maps.Keys(a.Connections)), name)
}

func (s *Service) checkEditable(name string) error {
	if _, operators := s.config.Names.Find(name); operators {
		return refuse(Conflict, FieldName, "the connection %s was given to the server when it started, and can only be changed there", name)
	}
	return nil
}

// settle returns the connection string that an edit comes to, given the one before it.
func (s *Service) settle(edit ConnectionEdit, older string) (value string, err error) {
	switch value = strings.TrimSpace(edit.Value); {
	case value == "":
		return "", refuse(Invalid, FieldValue, "give a connection string")
	case len(value)+len(edit.Secret) > maxValueBytes:
		return "", refuse(Invalid, FieldValue, "a connection string may have %d KiB", maxValueBytes>>10)
	case edit.Secret != "":
		if value, err = job.PutSecret(value, edit.Secret); err != nil {
			return "", blame(FieldValue, err)
		}
	}
	value, kept, err := job.KeepSecrets(value, older)
	if err != nil {
		return "", blame(FieldSecret, err)
	}
	now, before := describeConnection(only(s.offline(), value), trial), describeConnection(only(s.offline(), older), trial)
	switch {
	case kept && (!job.SameRoute(value, older) || hostOf(now.Address) != hostOf(before.Address)):
		return "", refuse(Invalid, FieldSecret, "the host, or a setting that bears on where the secret is sent, has changed; give the secret again")
	case now.Problem != "":
		return "", refuse(Invalid, FieldValue, "%s", now.Problem)
	}
	return value, nil
}

// hostOf leaves the database out of an address.
func hostOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(strings.ReplaceAll(rest, "?", "/"), "/")
	return scheme + "://" + host
}

// trial names a connection that has not been saved.
const trial = "connection"

// only returns a resolver with no connection but the trial.
func only(r job.Resolver, value string) job.Resolver {
	r.Names, r.Added = job.Connections{trial: value}, []string{trial}
	return r
}

// DeleteConnection removes one that was added.
func (s *Service) DeleteConnection(_ context.Context, name string) error {
	if err := s.checkEditable(name); err != nil {
		return err
	}
	return s.added.change(func(a *added) error {
		spelled, exists := a.find(name)
		if !exists {
			return errNoConnection(name)
		}
		delete(a.Connections, spelled)
		s.config.Log.Info("connection removed", "name", spelled)
		return nil
	})
}

// TestConnection connects as an edit would, and saves nothing. With no Value, it tests the connection as it is.
func (s *Service) TestConnection(ctx context.Context, edit ConnectionEdit) (Listing, error) {
	if edit.Value == "" && !edit.New {
		if _, err := s.Connection(edit.Name); err != nil {
			return Listing{}, err
		}
		return s.List(ctx, edit.Name)
	}
	var older string
	if a := s.added.current(); !edit.New {
		spelled, _ := a.find(edit.Name)
		older = a.Connections[spelled]
	}
	value, err := s.settle(edit, older)
	if err != nil {
		return Listing{}, err
	}
	return inspect(ctx, s, func(ctx context.Context, r job.Resolver) (Listing, error) {
		return list(ctx, only(r, value), trial+"#", edit.Name+"#")
	})
}
