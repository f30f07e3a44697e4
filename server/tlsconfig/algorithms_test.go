package tlsconfig

import (
	"crypto/tls"
	"strings"
	"testing"

	"cairn/config"
)

func TestRestrictionsAreHonoured(t *testing.T) {
	for _, test := range []struct {
		settings        config.TLS
		lowest, highest uint16
		ciphers         int
	}{
		{config.TLS{}, tls.VersionTLS12, tls.VersionTLS13, 6},
		{config.TLS{Protocols: "tlsv1.3", Ciphers: "DEFAULT:!MEDIUM"}, tls.VersionTLS13, tls.VersionTLS13, 6},
		{config.TLS{Protocols: "TLSv1 TLSv1.2", CipherSuites: "TLS_AES_256_GCM_SHA384"}, tls.VersionTLS12, tls.VersionTLS12, 6},
		{config.TLS{Ciphers: "!ECDHE-RSA-AES128-GCM-SHA256:HIGH"}, tls.VersionTLS12, tls.VersionTLS13, 5},
		{config.TLS{Ciphers: "ECDHE-RSA-AES256-GCM-SHA384:DHE-RSA-AES256-GCM-SHA384"}, tls.VersionTLS12, tls.VersionTLS13, 1},
	} {
		c, err := algorithms(test.settings)
		if err != nil || c.MinVersion != test.lowest || c.MaxVersion != test.highest || len(c.CipherSuites) != test.ciphers {
			t.Errorf("%+v gives %+v, %v", test, c, err)
		}
	}
}

func TestOtherRestrictionsAreRefused(t *testing.T) {
	for want, settings := range map[string]config.TLS{
		"tls-protocols: TLSv1.2 or":     {Protocols: "TLSv1.1"},
		"tls-protocols: unknown":        {Protocols: "TLSv1.2 SSL"},
		"tls-ciphers: allow at least":   {Ciphers: "AES128-SHA"},
		`tls-ciphers: "!AES128" is not`: {Ciphers: "HIGH:!AES128"},
		"tls-ciphersuites":              {CipherSuites: "TLS_CHACHA20_POLY1305_SHA256"},
		"encrypted keys":                {CertFile: "c", KeyFile: "k", KeyFilePass: "p"},
		"both a certificate and a key":  {CertFile: "c"},
	} {
		if _, err := forServer(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: error %v, want %s", settings, err, want)
		}
	}
}
