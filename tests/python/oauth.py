"""Takes the official client through a grant's life, and plays the browser and the person meanwhile.

Takes the program and the route's URL.
"""

import asyncio
import json
import re
import subprocess
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import AuthorizationFailedError, BrowserAuth

PROGRAM, URL = sys.argv[1:]
answers = ["allow", "deny"]


def approvals(*arguments):
    return subprocess.check_output([PROGRAM, "approvals", *arguments], text=True)


def browse(start):
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        page = browser.get(start)
        while not (request := approvals("list", "--json")):
            assert page.status_code == 200, page.text
        approvals(answers.pop(0), json.loads(request)["id"])
        browser.get(page.url.join(re.search(r'url=([^"]+)', page.text)[1]))


async def open_url(start):
    asyncio.get_running_loop().run_in_executor(None, browse, start)


async def main():
    auth = BrowserAuth("Python chat", open_url=open_url)
    user = auth.for_server(URL)
    async with Client(URL, auth=auth) as client:

        async def read():
            return (await client.call_tool("read_file", {"path": "a"})).structured_content["text"]

        assert await read() == "text"

        earlier = await user.get_tokens()
        assert (await user.refresh()).refresh_token != earlier.refresh_token
        assert await read() == "text"

        approvals("grants", "--revoke", json.loads(approvals("grants", "--json"))["id"])
        # The client has to ask anew, and this time the person says no.
        try:
            await read()
        except AuthorizationFailedError as error:
            assert "access_denied" in str(error) and not answers, error
            print("shut out")


asyncio.run(main())
