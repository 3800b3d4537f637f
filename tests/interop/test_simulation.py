from support import ROOT, ServerTest

CHART = str(ROOT / "tests/interop/chart")


class Simulation(ServerTest):
    flags = ("--simulate-nodes=2",)

    def helm(self, words: str, *more: str, code: int = 0) -> str:
        return self.run_tool("helm", *words.split(), *more, "--wait", "--timeout=1m", code=code)

    def script(self, text: str) -> None:
        self.kubectl("annotate --overwrite namespace default", f"wherry.io/script={text}")

    def test_helm_waits_for_a_deployment_and_for_a_hook(self) -> None:
        self.helm("install north", CHART)
        self.assertEqual(self.kubectl("get deployment crane -o jsonpath={.status.availableReplicas}"), "1")
        self.helm("upgrade north", CHART, "--set=depth=9")
        self.assertEqual(self.kubectl("get berth north -o jsonpath={.spec.depth}"), "9")
        self.helm("uninstall north")
        self.kubectl("wait --for=delete pods --all --timeout=1m")

    def test_a_rollout_gets_stuck_on_a_scripted_image_and_is_undone(self) -> None:
        self.script("{image: '*:broken', pullError: true}")
        self.kubectl("create deployment web --image=web:1 --replicas=3")
        self.assertIn("successfully rolled out", self.kubectl("rollout status deployment/web --timeout=1m"))
        self.assertIn("is simulated", self.kubectl("logs deployment/web", code=1))

        self.kubectl("set image deployment/web web=web:broken")
        self.assertIn("1 out of 3 new replicas", self.kubectl("rollout status deployment/web --timeout=2s", code=1))
        self.assertRegex(self.kubectl("get pods"), "ErrImagePull|ImagePullBackOff")
        self.kubectl("rollout undo deployment/web")
        self.assertIn("successfully rolled out", self.kubectl("rollout status deployment/web --timeout=1m"))
