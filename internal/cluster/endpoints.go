package cluster

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// Dir is where a data folder keeps its embedded server's files.
func Dir(data string) string { return filepath.Join(data, "temporal") }

// Endpoints are where a data folder's embedded server listens, or last did.
type Endpoints struct {
	FormatVersion int `json:"formatVersion"`
	Port          int `json:"port"`
	UIPort        int `json:"uiPort"`
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// UI is the address of the web UI.
func (e Endpoints) UI() string { return "http://" + Loopback(e.UIPort) }

// History is the address of an experiment's history in the web UI.
func (e Endpoints) History(id string) string {
	return fmt.Sprintf("%s/namespaces/%s/workflows/%s", e.UI(), DefaultNamespace, url.PathEscape(id))
}

func endpointsPath(data string) string { return filepath.Join(Dir(data), "endpoints.json") }

// ReadEndpoints returns what the latest host of a data folder published.
func ReadEndpoints(data string) (e Endpoints, err error) {
	text, err := os.ReadFile(endpointsPath(data))
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	return e, err
}

// Publish tells other processes where to connect. Only the host calls it.
func (e Endpoints) Publish(data string) error {
	e.FormatVersion = 1
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	path := endpointsPath(data)
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
