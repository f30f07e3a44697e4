package rdb

import "hash/crc64"

// jones is the polynomial of CRC-64/Jones with its bits reversed.
const jones = 0x95AC9329AC4BC9B5

var jonesTable = crc64.MakeTable(jones)

// checksum extends sum by p. The standard library inverts a sum on the way in
// and out, and this format does not.
func checksum(sum uint64, p []byte) uint64 { return ^crc64.Update(^sum, jonesTable, p) }

// joinChecksums returns the checksum of a head and a tail from the checksum of
// each. It lets the writer settle the header last without reading the file back.
// Appending n bytes multiplies the head's share by x^(8n).
func joinChecksums(head, tail uint64, tailSize int64) uint64 {
	power := uint64(1) << (63 - 8) // x^8
	for n := tailSize; n > 0; n >>= 1 {
		if n&1 != 0 {
			head = multiply(head, power)
		}
		power = multiply(power, power)
	}
	return head ^ tail
}

// multiply returns a*b modulo the polynomial. The top bit is x^0.
func multiply(a, b uint64) (product uint64) {
	for ; a != 0; a <<= 1 {
		if a>>63 != 0 {
			product ^= b
		}
		b = b>>1 ^ jones*(b&1)
	}
	return product
}
