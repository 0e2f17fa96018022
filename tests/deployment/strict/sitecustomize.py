"""On the path of an installed lab: Python may neither leave this computer nor fork, and must name its encodings."""

import sys
import warnings


def refuse(event, arguments):
    is_remote = event == "socket.connect" and arguments[1][0] != "127.0.0.1"
    if is_remote or event == "os.fork":
        print(f"Refused: {event} {arguments}", file=sys.stderr, flush=True)
        raise PermissionError(event)


sys.addaudithook(refuse)
warnings.filterwarnings("error", category=EncodingWarning, module=r"(lims|instruments|analysis)\.")
