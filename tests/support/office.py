"""A wrapper for LibreOffice's headless converter."""

import subprocess


def convert_documents(paths, extension, output_directory):
    """Convert `paths` with a private profile, and return the paths of the converted files."""
    profile = f"-env:UserInstallation={(output_directory / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", extension, "--outdir"]
    subprocess.run([*command, output_directory, *paths], check=True, capture_output=True)
    return [output_directory / f"{path.stem}.{extension}" for path in paths]
