package files

import (
	"crypto/x509"
	"fmt"
)

// ReadAuthorities reads a PEM file of the certificates to trust.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	data, err := Read(path, 4<<20)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return authorities, nil
}
