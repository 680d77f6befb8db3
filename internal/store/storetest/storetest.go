// Package storetest alters a store's objects for tests.
package storetest

import (
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// Newer makes an object's file that of a later Assay, and returns the error that reading it must give.
func Newer(t testing.TB, path string) (refusal string) {
	t.Helper()
	require.FileExists(t, path)
	require.NoError(t, os.WriteFile(path, zstd.EncodeTo(nil, []byte(`{"formatVersion": 99, "value": ["of another shape"]}`)), 0o600))
	return path + " has format version 99, and this Assay reads up to 1: use a newer Assay"
}
