"""The test engine has real ways out, so a test that finds none proves something."""


def test_a_container_on_a_bridge_reaches_the_outside_host(engine, outside, outside_names):
    outside_names.records["outside.example.test"] = [outside.server_address[0]]
    url = f"http://outside.example.test:{outside.server_address[1]}/"
    assert engine("run", "--rm", engine.tools_image(), "curl", "-sS", url).stdout == "ok\n"
    assert "outside.example.test" in outside_names.questions
