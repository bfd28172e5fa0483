package main

import (
	"fmt"
	"strings"
	"testing"

	"dochaul/internal/testenv/sqltest"
)

// keylessLines returns documents whose n add up to a known sum, and of which each 50th is negative.
func keylessLines(n int) (lines string, good, sum int) {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		if i%50 == 0 {
			fmt.Fprintf(&text, "{\"n\":%d}\n", -i)
			continue
		}
		fmt.Fprintf(&text, "{\"n\":%d}\n", i)
		good, sum = good+1, sum+i
	}
	return text.String(), good, sum
}

func TestKilledSQLLoadWritesEachRowOnceWithoutAKey(t *testing.T) {
	lines, good, sum := keylessLines(400)
	inEachSQL(t, func(_ *testing.T, s sqlShell) {
		s.write("in.jsonl", lines)
		for _, mode := range []string{"insert", "overwrite"} {
			s.exec("CREATE TABLE t (n int CHECK (n > 0))")
			args := []string{"in.jsonl", s.db.Location("t"), "--mode", mode, "--batch-size", "20", "--max-rejects", "8", "--resume"}
			for _, point := range []string{"written:4", "sql-marked:5", "written:3", "commit-intended:1", "committed:1"} {
				s.crashingAt(point).copy(args...).exits(killed)
			}
			if r := s.copy(args...).counts(good, 8); len(r.rejects()) != 8 {
				r.fatalf("want each reject once")
			}
			s.selects("SELECT count(*), sum(n) FROM t", fmt.Sprint(good, "|", sum))
			s.hasNoLitter()
			s.exec("DROP TABLE t")
		}
	})
}

func TestKilledSQLLoadShowsNoNewTable(t *testing.T) {
	inEachSQL(t, func(_ *testing.T, s sqlShell) {
		s.write("in.jsonl", jsonLines(200))
		args := []string{"in.jsonl", s.db.Location("t"), "--batch-size", "10"}
		s.crashingAt("written:5").copy(args...).exits(killed)
		s.copy(s.db.Location("t"), "out.jsonl").exits(2, "there is no table")
		s.copy(append(args, "--resume")...).counts(200, 0)
		s.readsAs(s.db.Location("t"), jsonLines(200))
		s.hasNoLitter()
	})
}

func TestLargeFileGoesIntoANewTableInParts(t *testing.T) {
	s := inSQL(t, sqltest.PostgreSQL)
	const rows = 5000
	filler := strings.Repeat("x", 1000)
	var lines, table strings.Builder
	table.WriteString("n,filler\n")
	for i := range rows {
		fmt.Fprintf(&lines, "{\"n\":%d,\"filler\":%q}\n", i, filler)
		fmt.Fprintf(&table, "%d,%s\n", i, filler)
	}
	s.write("in.jsonl", lines.String())
	s.write("in.csv", table.String())
	loads := func(parts string, args ...string) {
		t.Helper()
		args = append(args, s.db.Location("t"), "--batch-size", "200", "--parallel", "3", "--resume")
		s.crashingAt("sql-marked:5").copy(args...).exits(killed)
		s.crashingAt("commit-intended:1").copy(args...).exits(killed)
		s.selects("SELECT count(*) FROM _dochaul_marks WHERE part >= 0", parts)
		s.copy(args...).counts(rows, 0)
		s.selects("SELECT count(*), count(DISTINCT n) FROM t", fmt.Sprint(rows, "|", rows))
		s.exec("DROP TABLE t")
	}
	loads("3", "in.jsonl")
	loads("3", "in.csv")
	// In these the order of the rows could show.
	loads("1", "in.csv", "--max-rejects", "1")
	s.exec("CREATE TABLE t (id serial, n int, filler text)")
	loads("1", "in.csv", "--mode", "insert")
	s.load("t", `{n: -1}`).counts(1, 0)
	s.exec("DELETE FROM t")
	loads("1", "in.csv", "--mode", "insert")
}

func TestLostSQLCommitRepliesDoubleNothing(t *testing.T) {
	lines, good, sum := keylessLines(200)
	inEachSQL(t, func(t *testing.T, s sqlShell) {
		s.pick(bySQL{"postgres": "", "mysql": ""})
		s.write("in.jsonl", lines)
		s.exec("CREATE TABLE t (n int CHECK (n > 0))")
		proxy := s.db.LoseCommitReplies(t, 3)
		for _, mode := range []string{"insert", "overwrite"} {
			s.copy("in.jsonl", proxy.URI+"#t", "--mode", mode, "--batch-size", "25", "--max-rejects", "4").counts(good, 4)
			s.selects("SELECT count(*), sum(n) FROM t", fmt.Sprint(good, "|", sum))
		}
		for batchSize := 20; batchSize < 23; batchSize++ { // the commit that publishes is lost in one of them
			table := fmt.Sprint("new", batchSize)
			s.copy("in.jsonl", proxy.URI+"#"+table, "--batch-size", fmt.Sprint(200/(batchSize-17)+1)).counts(200, 0)
			s.selects("SELECT count(*) FROM "+table, "200")
		}
		if s.hasNoLitter(); proxy.Lost.Load() < 10 {
			t.Errorf("only %d replies were lost", proxy.Lost.Load())
		}
	})
}

func TestBatchOfOnlyBadRowsIsRejectedRowByRow(t *testing.T) {
	inEachSQL(t, func(_ *testing.T, s sqlShell) {
		s.write("in.jsonl", jsonLines(1000))
		s.copy("in.jsonl", s.db.Location("t")).counts(1000, 0)
		s.write("in.jsonl", jsonLines(1001))
		s.copy("in.jsonl", s.db.Location("t"), "--mode", "insert", "--max-rejects", "1000").counts(1, 1000)
		s.selects("SELECT count(*) FROM t", "1001")
	})
}

func TestSQLPartsThatShareKeysAllFinish(t *testing.T) {
	inEachSQL(t, func(_ *testing.T, s sqlShell) {
		// Each of the source's two parts has every key, in opposite orders.
		const keys = 10_000
		var lines strings.Builder
		for i := range 2 * keys {
			fmt.Fprintf(&lines, "{\"_id\":%d,\"k\":%d}\n", i, min(i, 2*keys-1-i))
		}
		s.write("in.jsonl", lines.String())
		s.copy("in.jsonl", "sqlite:source.db#t").counts(2*keys, 0)
		s.copy("sqlite:source.db#t", s.db.Location("t"), "--mode", "upsert", "--key", "k", "--parallel", "2").counts(2*keys, 0)
		s.selects("SELECT count(*), count(DISTINCT k) FROM t", fmt.Sprint(keys, "|", keys))
	})
}

// With the statistics of an empty table, the server would compare every row with every other, for minutes.
func TestMySQLFindsKeysThroughTheIndexWhateverItsStatistics(t *testing.T) {
	s := inSQL(t, sqltest.MySQL)
	const rows = 30_000
	s.write("in.jsonl", jsonLines(rows))
	s.exec(`CREATE TABLE t (_id int PRIMARY KEY, "text" text) STATS_AUTO_RECALC=0`)
	for _, mode := range []string{"insert", "upsert", "delete"} {
		s.copy("in.jsonl", s.db.Location("t"), "--mode", mode).counts(rows, 0)
	}
	s.selects("SELECT count(*) FROM t", "0")
}
