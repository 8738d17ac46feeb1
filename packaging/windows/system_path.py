"""`system_path.py add|remove FOLDER` changes the system's PATH. NSIS would cut a long one short."""

import sys

KEY = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"


def changed(path: str, folder: str, *, add: bool) -> str:
    others = [entry for entry in path.split(";") if entry.rstrip("\\").lower() != folder.lower()]
    return ";".join([*others, folder] if add else others)


if __name__ == "__main__":
    import winreg

    action, folder = sys.argv[1:]
    with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, KEY, access=winreg.KEY_READ | winreg.KEY_WRITE) as key:
        path, kind = winreg.QueryValueEx(key, "Path")
        winreg.SetValueEx(key, "Path", 0, kind, changed(path, folder, add=action == "add"))
