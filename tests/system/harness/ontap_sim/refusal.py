"""An error of ONTAP's, which each interface words in its own form."""


class Refusal(Exception):
    def __init__(self, status, code, errno, reason):
        super().__init__(reason)
        self.status, self.code, self.errno, self.reason = status, code, errno, reason

    @classmethod
    def missing(cls, name):
        return cls(404, "8585320", "15661", f'Object "{name}" was not found.')

    @classmethod
    def forbidden(cls):
        return cls(403, "6", "13003", "not authorized for that command")

    @classmethod
    def busy(cls):
        return cls(500, "8585368", "13001", 'System busy: 7 requests on table "perf" are pending')

    @classmethod
    def suspended(cls):
        return cls(500, "1", "61253", "ONTAPI access is suspended")
