"""A stateful stand-in for one GitHub repository, acme/shop, on a Unix socket.

    github.py SOCKET BARE_REPOSITORY EXCHANGES

A token is a login with `-token` after it. Branches and merges are real, in the bare repository.
Replies hold only the fields that matter here, and every exchange is appended to EXCHANGES for
conform.py. `PUT /fake` sets the knobs in `Hub.__init__`. It ends when standard input closes.
"""

import json
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

PERMISSIONS = {"maintainer": "admin", "robot": "write", "triager": "read"}
PAGE = 4  # so that few items make several pages
REPOSITORY = {"full_name": "acme/shop", "default_branch": "main"}
CLOSING = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)")
BY_ID = "/repositories/7"
ROUTES = []


class Refusal(Exception):
    """A status and GitHub's message."""


def route(method, path):
    path = path if path.startswith("/") else f"/repos/acme/shop/{path}".rstrip("/")
    return lambda handler: ROUTES.append((method, re.compile(path), handler)) or handler


def git(*args):
    done = subprocess.run(["git", "-C", sys.argv[2], *args], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


def tip(branch):
    return git("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}")


class Hub:
    def __init__(self):
        self.issues, self.comments, self.events, self.pulls = {}, {}, {}, {}
        self.blockers, self.parents, self.edits = {}, {}, {}
        self.reviews, self.line_comments, self.fork_owners, self.merges = {}, {}, {}, {}
        self.clock = 0
        self.user = self.query = self.body = None  # of the request in hand
        # The knobs:
        self.ci = "completed"  # a check run's status, "none" or "forbidden"
        self.red_word = "BREAKS_CI"  # CI fails on a tree that holds it
        self.limit = None  # the next request that matches is rate limited
        self.hang = None  # the next request that matches takes effect, and is never answered
        self.merging = "direct"  # or "queue", "protected", "squash", "stale", or "raced" by a push
        self.fork_owner = "User"  # of robot/shop, or "Organization"
        self.renamed = None  # if set, writes under the old name are redirected

    def now(self):
        """A second passes with each change, so that the order of changes shows in their times."""
        self.clock += 1
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + self.clock))

    def issue(self, number):
        if int(number) not in self.issues:
            raise Refusal(404, "Not Found")
        return self.issues[int(number)]

    def record(self, issue, event, **details):
        issue["updated_at"] = at = self.now()
        event = {"id": self.clock, "event": event, "actor": self.user, "created_at": at}
        self.events[issue["number"]].append(event | details)

    def text(self):
        if len(self.body.get("body", "")) > 65536:
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        return self.body.get("body")

    @route("PUT", "/fake")
    def set_knobs(self):
        vars(self).update(self.body)
        return 200, {}

    @route("GET", "/user")
    def me(self):
        return 200, self.user

    @route("POST", "/graphql")
    def last_edit(self):
        issue = {"lastEditedAt": self.edits.get(self.body["variables"]["number"])}
        return 200, {"data": {"repository": {"issue": issue}}}

    @route("GET", "")
    def repository(self):
        return 200, REPOSITORY | {"allow_merge_commit": self.merging != "squash", "allow_squash_merge": True}

    @route("GET", "/repos/robot/shop")
    def fork(self):
        return 200, REPOSITORY | {"full_name": "robot/shop", "fork": True, "owner": {"type": self.fork_owner}}

    @route("GET", "/repos/robot/shop/pulls")
    def forks_pulls(self):
        raise Refusal(422, "Pull requests are disabled")

    @route("GET", "git/ref/heads/(.+)")
    def ref(self, branch):
        if not tip(branch):
            raise Refusal(404, "Not Found")
        return 200, {"ref": f"refs/heads/{branch}", "object": {"sha": tip(branch)}}

    @route("GET", "collaborators/(.+)/permission")
    def permission(self, login):
        return 200, {"permission": PERMISSIONS.get(login, "none")}

    @route("GET", "issues")
    def list_issues(self):
        wanted = set(filter(None, self.query.get("labels", "").split(",")))
        found = [
            issue
            for issue in self.issues.values()
            if self.query.get("state", "open") in ("all", issue["state"])
            and self.query.get("creator") in (None, issue["user"]["login"])
            and wanted <= {label["name"] for label in issue["labels"]}
        ]
        return 200, found if self.query.get("direction") == "asc" else found[::-1]

    @route("POST", "issues")
    def open_issue(self):
        number = len(self.issues) + 1
        self.issues[number] = {
            "id": 9000 + number, "number": number, "title": self.body["title"], "body": self.text(),
            "user": self.user, "labels": [], "state": "open", "updated_at": self.now(),
        }
        self.comments[number], self.events[number] = [], []
        self.add_labels(number)
        return 201, self.issues[number]

    @route("GET", r"issues/(\d+)")
    def get_issue(self, number):
        return 200, self.issue(number)

    @route("PATCH", r"issues/(\d+)")
    def edit_issue(self, number):
        issue = self.issue(number)
        if "title" in self.body:
            self.record(issue, "renamed", rename={"from": issue["title"], "to": self.body["title"]})
        if "body" in self.body:
            issue["updated_at"] = self.edits[issue["number"]] = self.now()
        if self.body.get("state") == "closed":
            self.record(issue, "closed")
        issue.update(self.body)
        return 200, issue

    @route("GET", r"issues/(\d+)/(comments|events)")
    def history(self, number, kind):
        return 200, getattr(self, kind)[self.issue(number)["number"]]

    @route("POST", r"issues/(\d+)/comments")
    def comment(self, number):
        self.issue(number)["updated_at"] = at = self.now()
        comment = {"id": self.clock, "body": self.text(), "user": self.user}
        self.comments[int(number)].append(comment | {"created_at": at, "updated_at": at})
        return 201, self.comments[int(number)][-1]

    @route("PATCH", r"issues/comments/(\d+)")
    def edit_comment(self, wanted):
        [comment] = [it for comments in self.comments.values() for it in comments if it["id"] == int(wanted)]
        comment.update(body=self.text(), updated_at=self.now())
        return 200, comment

    @route("POST", r"issues/(\d+)/labels")
    def add_labels(self, number):
        issue = self.issue(number)
        for label in ({"name": name} for name in self.body.get("labels", [])):
            if label not in issue["labels"]:
                issue["labels"].append(label)
                self.record(issue, "labeled", label=label)
        return 200, issue["labels"]

    @route("DELETE", r"issues/(\d+)/labels/([^/]+)")
    def remove_label(self, number, name):
        issue, label = self.issue(number), {"name": unquote(name)}
        if label not in issue["labels"]:
            raise Refusal(404, "Label does not exist")
        issue["labels"].remove(label)
        self.record(issue, "unlabeled", label=label)
        return 200, issue["labels"]

    @route("GET", r"issues/(\d+)/dependencies/blocked_by")
    def blocked_by(self, number):
        return 200, self.blockers.get(number, [])

    @route("POST", r"issues/(\d+)/dependencies/blocked_by")
    def block(self, number):
        self.blockers.setdefault(number, []).append(self.issue(self.body["issue_id"] - 9000))
        return 201, self.issue(number)

    @route("GET", r"issues/(\d+)/parent")
    def parent(self, number):
        return 200, self.issue(self.parents.get(int(number), 0))

    @route("POST", r"issues/(\d+)/sub_issues")
    def adopt(self, number):
        self.parents[self.body["sub_issue_id"] - 9000] = number
        return 201, self.issue(number)

    def pull(self, number):
        issue = self.issue(number)
        head, base = (
            {"ref": branch, "sha": tip(branch), "repo": REPOSITORY} for branch in self.pulls[int(number)]
        )
        if owner := self.fork_owners.get(int(number)):
            head["repo"] = REPOSITORY | {"full_name": f"{owner}/shop"}
        shared = {key: issue[key] for key in ("number", "title", "body", "user", "state", "draft")}
        return shared | {"head": head, "base": base} | issue["pull_request"]

    @route("GET", "pulls")
    def list_pulls(self):
        pulls = [self.pull(number) for number in self.pulls if self.issue(number)["state"] == "open"]
        return 200, [pull for pull in pulls if self.query.get("base") in (None, pull["base"]["ref"])]

    @route("POST", "pulls")
    def open_pull(self):
        owner, _, head = self.body["head"].rpartition(":")
        if owner:  # its fork is a bare repository beside this one
            git("fetch", f"../{owner}", f"+{head}:refs/heads/{head}")
        branches = (head, self.body["base"])
        if not all(map(tip, branches)) or git("rev-list", "--count", "..".join(branches[::-1])) == "0":
            raise Refusal(422, "No commits between the branches")
        if any(pull["head"]["ref"] == branches[0] for pull in self.list_pulls()[1]):
            raise Refusal(422, "A pull request already exists")
        issue = self.open_issue()[1]
        issue["pull_request"] = {"html_url": f"https://github.com/acme/shop/pull/{issue['number']}"}
        issue["pull_request"]["merged_at"], issue["draft"] = None, self.body.get("draft", False)
        self.pulls[issue["number"]], self.fork_owners[issue["number"]] = branches, owner
        return 201, self.pull(issue["number"])

    @route("PATCH", r"pulls/(\d+)")
    def edit_pull(self, number):
        head, base = self.pulls[int(number)]
        self.pulls[int(number)] = (head, self.body.get("base", base))
        self.issue(number)["state"] = self.body.get("state", self.issue(number)["state"])
        return 200, self.pull(number)

    def merged_tree(self, number):
        return git("merge-tree", "--write-tree", *self.pulls[int(number)])

    @route("GET", r"pulls/(\d+)")
    def get_pull(self, number):
        return 200, self.pull(number) | {"merge_commit_sha": self.merges.get(number), "mergeable": self.merged_tree(number) is not None}

    @route("POST", r"pulls/(\d+)/reviews")
    def review(self, number):
        state = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}.get(self.body["event"], "COMMENTED")
        review = {"submitted_at": self.now(), "id": self.clock, "user": self.user, "state": state, "body": self.text()}
        review["author_association"] = "OWNER" if self.user["login"] == "maintainer" else "NONE"
        self.reviews.setdefault(number, []).append(review)
        comments = self.line_comments.setdefault(number, [])
        for comment in self.body.get("comments", []):
            comments.append(comment | {"id": len(comments) + 1, "pull_request_review_id": review["id"]})
        return 200, review

    @route("GET", r"pulls/(\d+)/reviews")
    def list_reviews(self, number):
        return 200, self.reviews.get(number, [])

    @route("GET", r"pulls/(\d+)/comments")
    def list_line_comments(self, number):
        return 200, self.line_comments.get(number, [])

    @route("PUT", r"pulls/(\d+)/merge")
    def merge(self, number):
        pull = self.pull(number)
        head, base = pull["head"]["sha"], pull["base"]["sha"]
        if self.merging == "raced":
            head = git("commit-tree", "-p", head, "-m", "Unreviewed", f"{head}^{{tree}}")
            git("update-ref", f"refs/heads/{pull['head']['ref']}", head)
        if self.body.get("sha", head) != head:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if self.merging == "squash" and self.body["merge_method"] != "squash":
            raise Refusal(405, "Merge commits are not allowed on this repository.")
        if self.merging == "stale":
            raise Refusal(405, "Base branch was modified. Review and try the merge again.")
        if self.merging == "queue":
            raise Refusal(405, "Changes must be made through the merge queue")
        if self.merging == "protected" or pull["state"] != "open":
            raise Refusal(405, "At least 1 approving review is required by reviewers with write access.")
        parents = ["-p", base] + ["-p", head] * (self.body.get("merge_method") != "squash")
        commit = git("commit-tree", *parents, "-m", f"Merge #{number}", self.merged_tree(number))
        self.merges[number], self.issue(number)["pull_request"]["merged_at"] = commit, self.now()
        git("update-ref", f"refs/heads/{pull['base']['ref']}", commit)
        words = f"{pull['body']}\n{git('log', '--format=%B', f'{base}..{head}')}"
        for closed in [number, *CLOSING.findall(words)]:
            self.issues.get(int(closed), {})["state"] = "closed"
        return 200, {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}

    @route("PUT", r"pulls/(\d+)/merge-async")
    def enqueue(self, _number):
        return 202, {"status": "pending", "details": {"message": "Requested", "uuid": "u-1"}}

    @route("GET", r"pulls/(\d+)/merge-async/u-1")
    def enqueued(self, _number):
        return 200, {"status": "enqueued", "details": {"message": "Added to the merge queue"}}

    @route("GET", r"commits/(\w+)/check-runs")
    def check_runs(self, commit):
        if self.ci == "forbidden":
            raise Refusal(403, "Resource not accessible by personal access token")
        red = git("grep", "--quiet", self.red_word, commit) is not None
        conclusion = None if self.ci != "completed" else "failure" if red else "success"
        run = {
            "id": 7, "name": "build", "status": self.ci, "conclusion": conclusion,
            "output": {"title": None, "summary": None}, "app": {"slug": "github-actions"},
        }
        runs = [] if self.ci == "none" else [run]
        return 200, {"total_count": len(runs), "check_runs": runs}

    @route("GET", r"commits/(\w+)/status")
    def statuses(self, _commit):
        return 200, {"state": "pending", "total_count": 0, "statuses": []}

    @route("GET", "actions/jobs/7/logs")
    def log_address(self):
        return 302, None

    @route("GET", "/fake/log")
    def log(self):
        return 200, f"error: found {self.red_word}"

    def trips(self, knob, request):
        tripped = getattr(self, knob) and re.search(getattr(self, knob), request)
        if tripped:
            setattr(self, knob, None)
        return tripped

    def answer(self, method, path):
        """Returns a status, a reply and headers."""
        if self.trips("limit", f"{method} {path}"):
            return 403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": "1"}
        found = [(handler, shape.fullmatch(path)) for verb, shape, handler in ROUTES if verb == method]
        try:
            for handler, match in found:
                if match:
                    return self.paged(path, *handler(self, *match.groups()))
            raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return refusal.args[0], {"message": refusal.args[1]}, {}

    def paged(self, path, status, reply):
        if status == 302:
            return status, reply, {"Location": "https://api.github.com/fake/log"}
        if not isinstance(reply, list) or self.body:
            return status, reply, {}
        page = int(self.query.get("page", 1))
        link = f'<https://api.github.com{path}?{urlencode(self.query | {"page": page + 1})}>; rel="next"'
        headers = {"Link": link} if len(reply) > page * PAGE else {}
        return status, reply[(page - 1) * PAGE : page * PAGE], headers


class Handler(BaseHTTPRequestHandler):
    hub, lock = Hub(), threading.Lock()

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def serve(self):
        address, body = urlsplit(self.path), json.loads(self.read_body() or "{}")
        login = self.headers.get("Authorization", "").split(" ")[-1].removesuffix("-token")
        query, hub = dict(parse_qsl(address.query)), self.hub
        with self.lock, open(sys.argv[3], "a") as exchanges:
            hub.user, hub.query, hub.body = {"login": login}, query, body
            if hub.renamed and body and address.path.startswith("/repos/acme/shop/"):
                self.send_response(307)
                self.send_header("Location", "https://api.github.com" + self.path.replace("/repos/acme/shop", BY_ID))
                return self.end_headers()
            address = address._replace(path=address.path.replace(BY_ID, "/repos/acme/shop"))
            hangs = hub.trips("hang", f"{self.command} {address.path}")
            status, reply, headers = hub.answer(self.command, address.path)
            request = {"login": login, "method": self.command, "path": address.path, "query": query}
            outcome = {"body": body, "status": status, "reply": reply, "hung": bool(hangs)}
            print(json.dumps(request | outcome), file=exchanges)
            payload = json.dumps(reply).encode()
        if hangs:
            self.rfile.read()
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json", "Content-Length": len(payload)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingUnixStreamServer(sys.argv[1], Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    sys.stdin.read()
