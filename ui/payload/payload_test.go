package payload

import (
	"encoding/hex"
	"testing"
)

// The pickles are from Python's pickle.dumps.
var cases = []struct {
	element    string
	size       int
	data, want string
}{
	{"MPI_INT", 4, "01000000feffffff03", "1, -2"},
	{"MPI_UNSIGNED_SHORT", 2, "ffff", "65535"},
	{"MPI_LONG_LONG_INT", 8, "ffffffffffffffff", "-1"},
	{"MPI_DOUBLE_PRECISION", 8, "000000000000f83f", "1.5"},
	{"MPI_FLOAT", 4, "cdcccc3d", "0.1"},
	{"MPI_COMPLEX", 8, "0000803f00000040", "(1, 2)"},
	{"MPI_LOGICAL", 4, "0100000000000000", "true, false"},
	{"MPI_FLOAT_INT", 8, "0000803f07000000", "(1, 7)"},
	{"MPI_DOUBLE_INT", 12, "000000000000e03f02000000", "(0.5, 2)"},
	{"MPI_LONG_DOUBLE_INT", 20, "0000803f07000000", "00 00 80 3f 07 00 00 00"},
	{"MPI_CHAR", 1, "68690a0000", `"hi\n"`},
	{"MPI_BYTE", 1, "1b5b4a", "1b 5b 4a"},
	{"MPI_INT", 4, "", "(empty)"},
	{"MPI_BYTE", 1, "8005950a000000000000004b034affffffff86942e", "(3, -1)"},
	{"MPI_BYTE", 1, "80054b012e80054b022e8005", "1; 2; …"},
	{"MPI_BYTE", 1, "8005952f000000000000007d94288c0473746570944b078c02647494473fe00000000000008c03696473945d94284b014a701101004e8865752e", `{"step": 7, "dt": 0.5, "ids": [1, 70000, None, True]}`},
	{"MPI_BYTE", 1, "8005952f000000000000007d94288c0473746570944b078c02647494473fe00000000000008c03696473945d94284b014a70110100", `{"step": 7, "dt": 0.5, "ids": [1, 70000…`},
	{"MPI_BYTE", 1, "80059522000000000000008c05706f736978948c0673797374656d9493948c076563686f20686994859452942e", `posix.system("echo hi")`},
	{"MPI_BYTE", 1, "800263706f7369780a73797374656d0a710058070000006563686f20686971018571025271032e", `posix.system("echo hi")`},
	{"MPI_BYTE", 1, "80059509000000000000008a060000000000012e", "1099511627776"},
	{"MPI_BYTE", 1, "800595060000000000000043026162942e", `b"ab"`},
	{"MPI_BYTE", 1, "80059524000000000000008c086461746574696d65948c0974696d6564656c74619493944b014b004b00879452942e", "datetime.timedelta(1, 0, 0)"},
	{"MPI_BYTE", 1, "80059507000000000000008f94284b01902e", "set([1])"},
}

func TestDescribe(t *testing.T) {
	for _, c := range cases {
		data, _ := hex.DecodeString(c.data)
		if _, got := Describe(c.element, c.size, data); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.element, c.data, got, c.want)
		}
	}
}

func FuzzDescribe(f *testing.F) {
	for _, c := range cases {
		data, _ := hex.DecodeString(c.data)
		f.Add(c.element, c.size, data)
	}
	f.Fuzz(func(t *testing.T, element string, size int, data []byte) {
		if _, text := Describe(element, size, data); len(text) > (len(data)+1)*longestValue {
			t.Errorf("%d bytes became %d", len(data), len(text))
		}
	})
}
