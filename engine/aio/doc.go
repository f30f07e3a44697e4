// Package aio reads files with Linux's asynchronous I/O. A goroutine that reads
// is parked while its thread goes on to other work, and the reads of many
// goroutines reach the disk together.
package aio
