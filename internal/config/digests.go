package config

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A digestCache remembers the digests of files. A nil one remembers nothing.
type digestCache struct {
	mu    sync.Mutex
	known map[string]knownFile
}

type knownFile struct {
	info   fs.FileInfo
	digest string
}

// clockGrain is the coarsest modification time among common file systems. A
// file younger than this can change again and keep its time.
const clockGrain = 2 * time.Second

func (d *digestCache) of(path string, info fs.FileInfo) (string, error) {
	if d == nil {
		return digestFile(path)
	}
	// Callers that arrive together wait for one reading of a file.
	d.mu.Lock()
	defer d.mu.Unlock()
	if k, ok := d.known[path]; ok && os.SameFile(k.info, info) && k.info.Size() == info.Size() && k.info.ModTime().Equal(info.ModTime()) {
		return k.digest, nil
	}
	settled := time.Since(info.ModTime()).Abs() > clockGrain
	digest, err := digestFile(path)
	if err == nil && settled {
		if d.known == nil {
			d.known = map[string]knownFile{}
		}
		d.known[path] = knownFile{info, digest}
	}
	return digest, err
}

func digestFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}
