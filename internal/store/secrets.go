package store

import (
	"os"
	"slices"
	"strings"
)

var secretVariables = []string{"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"}

// IsCredential reports whether a variable holds a bucket's credentials, or leads to them.
func IsCredential(name string) bool {
	return slices.Contains(secretVariables, name) || strings.HasPrefix(name, "AWS_CONTAINER_") ||
		slices.Contains([]string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE"}, name)
}

// A shorter secret would match other text by chance.
const minSecret = 8

// EnvironmentSecrets returns the secrets that the AWS variables hold.
func EnvironmentSecrets() (secrets []string) {
	for _, name := range secretVariables {
		if value := strings.TrimSpace(os.Getenv(name)); len(value) >= minSecret {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// Secrets returns what must not be stored, if the store is a bucket: those of the
// environment, and those in use, which may come from a profile or a role.
func (s *Store) Secrets() []string {
	if s == nil || !s.Remote() {
		return nil
	}
	secrets := EnvironmentSecrets()
	if used := s.bucket.credentials.Load(); used != nil {
		for _, secret := range []string{used.SecretAccessKey, used.SessionToken} {
			if len(secret) >= minSecret && !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}
