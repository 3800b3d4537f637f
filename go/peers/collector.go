package main

import (
	"context"
	"fmt"
	"net"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
)

// An OTLP collector that prints a line for each span.
type printer struct {
	collector.UnimplementedTraceServiceServer
}

func (printer) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				fmt.Printf("%x %x %s\n", span.TraceId, span.ParentSpanId, span.Name)
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func serveCollector(arguments []string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+arguments[0])
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, printer{})
	return server.Serve(listener)
}
