from support import ROOT, ServerTest


class ClientGo(ServerTest):
    def test_informers_over_protobuf(self) -> None:
        output = self.run_tool("go", "-C", str(ROOT / "go"), "test", "-count=1", "-v", "./interop")
        self.assertIn("--- PASS: TestInformersOverProtobuf/streaming_list", output)
