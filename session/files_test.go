package session

import (
	"testing"
	"time"
)

func TestHostsAgreeOnHowAFileWasBeforeTheJob(t *testing.T) {
	const old, young = 100, 300
	started := time.Unix(0, 200)
	for name, c := range map[string]struct{ one, other, want FileUse }{
		"made on one host, and read on another under a slow clock": {
			FileUse{Output: true, Size: -1, Touched: 1},
			FileUse{Input: true, Size: 8, Modified: old, Touched: 2},
			FileUse{Output: true, Size: -1, Touched: 1},
		},
		"replaced on one host, and read on another under a slow clock": {
			FileUse{Output: true, Size: 4, Modified: old - 1, Touched: 1},
			FileUse{Input: true, Size: 8, Modified: old, Touched: 2},
			FileUse{Output: true, Size: 4, Modified: old - 1, Touched: 1},
		},
		"created by both at once": {
			FileUse{Input: true, Output: true, Size: -1, Touched: 2},
			FileUse{Output: true, Modified: young, Touched: 1},
			FileUse{Input: true, Output: true, Size: -1, Touched: 2},
		},
		"read on one host, and removed on another": {
			FileUse{Input: true, Size: 8, Modified: old, Touched: 2},
			FileUse{Output: true, Size: 8, Modified: old, Touched: 1},
			FileUse{Input: true, Output: true, Size: 8, Modified: old, Touched: 2},
		},
		"read on one host, and opened for update on another": {
			FileUse{Input: true, Size: 8, Modified: old, Touched: 1},
			FileUse{Input: true, ForUpdate: true, Output: true, Size: 8, Modified: old, Touched: 1},
			FileUse{Input: true, Output: true, Size: 8, Modified: old, Touched: 1},
		},
		"stored without times": {
			FileUse{Input: true, Size: 8, Modified: old},
			FileUse{Output: true, Size: -1},
			FileUse{Input: true, Output: true, Size: 8, Modified: old},
		},
	} {
		for _, got := range []FileUse{c.one.joined(c.other, started), c.other.joined(c.one, started)} {
			if got != c.want {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}
