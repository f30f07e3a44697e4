package tlsconfig

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cairn/config"
)

// algorithms returns a configuration that allows no protocol version or cipher
// beyond those in s. It may allow fewer: nothing below TLS 1.2 is ever offered.
func algorithms(s config.TLS) (*tls.Config, error) {
	c := new(tls.Config)
	var err error
	if c.MinVersion, c.MaxVersion, err = versions(cmp.Or(s.Protocols, "TLSv1.2 TLSv1.3")); err != nil {
		return nil, fmt.Errorf("tls-protocols: %w", err)
	}
	if c.CipherSuites, err = ciphers(cmp.Or(s.Ciphers, "DEFAULT")); err != nil {
		return nil, fmt.Errorf("tls-ciphers: %w", err)
	}
	if s.CipherSuites != "" && c.MaxVersion == tls.VersionTLS13 {
		allowed := strings.Split(s.CipherSuites, ":")
		for _, id := range []uint16{tls.TLS_AES_128_GCM_SHA256, tls.TLS_AES_256_GCM_SHA384, tls.TLS_CHACHA20_POLY1305_SHA256} {
			if name := tls.CipherSuiteName(id); !slices.Contains(allowed, name) {
				return nil, fmt.Errorf("tls-ciphersuites: %s cannot be turned off; remove the setting, or allow only TLSv1.2 in tls-protocols", name)
			}
		}
	}
	return c, nil
}

func versions(protocols string) (lowest, highest uint16, err error) {
	var allowed []uint16
	for name := range strings.FieldsSeq(protocols) {
		switch strings.ToLower(name) {
		case "tlsv1", "tlsv1.1":
		case "tlsv1.2":
			allowed = append(allowed, tls.VersionTLS12)
		case "tlsv1.3":
			allowed = append(allowed, tls.VersionTLS13)
		default:
			return 0, 0, fmt.Errorf("unknown version %q", name)
		}
	}
	if len(allowed) == 0 {
		return 0, 0, errors.New("TLSv1.2 or TLSv1.3 must be allowed")
	}
	return slices.Min(allowed), slices.Max(allowed), nil
}

// strongCiphers are the TLS 1.2 ciphers on offer, by their OpenSSL names.
var strongCiphers = map[string]uint16{
	"ECDHE-ECDSA-AES128-GCM-SHA256": tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
	"ECDHE-ECDSA-AES256-GCM-SHA384": tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
	"ECDHE-ECDSA-CHACHA20-POLY1305": tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
	"ECDHE-RSA-AES128-GCM-SHA256":   tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
	"ECDHE-RSA-AES256-GCM-SHA384":   tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
	"ECDHE-RSA-CHACHA20-POLY1305":   tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
}

// OpenSSL's names for classes that hold all of strongCiphers, and none of them.
var (
	strongClasses = []string{"DEFAULT", "ALL", "HIGH"}
	weakClasses   = strings.Fields("MEDIUM LOW EXP EXPORT NULL aNULL eNULL ADH MD5 SHA1 RC4 DES 3DES DSS PSK SRP kRSA CAMELLIA SSLv3")
)

// ciphers reads an OpenSSL cipher list. Skipping an unknown addition only
// narrows the list, but an unknown removal might have applied, so it is an error.
func ciphers(list string) ([]uint16, error) {
	var allowed, removed []uint16
	for _, term := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(":, ", r) }) {
		name := strings.TrimLeft(term, "!-")
		isRemoval := name != term
		id, known := strongCiphers[name]
		switch {
		case known && isRemoval:
			removed = append(removed, id)
		case known:
			allowed = append(allowed, id)
		case isRemoval && !slices.Contains(weakClasses, name), strings.HasPrefix(term, "@SECLEVEL"):
			return nil, fmt.Errorf("%q is not supported; list the allowed ciphers by name", term)
		case slices.Contains(strongClasses, term):
			allowed = slices.AppendSeq(allowed, maps.Values(strongCiphers))
		}
	}
	allowed = slices.DeleteFunc(allowed, func(id uint16) bool { return slices.Contains(removed, id) })
	if len(allowed) == 0 {
		return nil, errors.New("allow at least one of " + strings.Join(slices.Sorted(maps.Keys(strongCiphers)), ":"))
	}
	return allowed, nil
}
